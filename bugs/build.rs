fn main() {
    // The built-in scenarios are embedded, and cargo cannot see that by itself.
    println!("cargo::rerun-if-changed=../scenarios");
}
