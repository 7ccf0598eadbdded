//! Text that stays text in Markdown.

use itertools::Itertools;

/// As one line of text, with no character that Markdown would act on.
pub(crate) fn plain(text: &str) -> String {
    let escaped = text.chars().map(|c| match c {
        '<' | '>' | '&' | '@' => format!("&#{};", u32::from(c)),
        '\\' | '`' | '*' | '_' | '[' | ']' | '#' | '|' | '~' | '$' | '!' => format!("\\{c}"),
        c if c.is_control() => " ".into(),
        c => c.into(),
    });
    escaped.collect()
}

/// An indented block, which unlike a fenced one no line can end. It must follow a paragraph.
pub(crate) fn code(lines: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let mut lines = (lines.into_iter()).map(|line| line.as_ref().replace(char::is_control, " "));
    format!("    {}", lines.join("\n    "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_text_leaves_its_block_or_its_line() {
        assert_eq!(code(["a\n# b\r```", "<c>"]), "    a # b ```\n    <c>");
        assert_eq!(plain("<b>\n[x](y)"), "&#60;b&#62; \\[x\\](y)");
    }
}
