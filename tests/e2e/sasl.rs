//! Logins between servers and from clients, and turning them on.

use crate::applications::curator;
use crate::support::{Home, NEWEST, Run, run};

const ZOO_CFG: &str = "tickTime=200\ninitLimit=20\nsyncLimit=10\ndataDir=/d\ndataLogDir=/l
quorum.auth.enableSasl=true\nquorum.auth.learnerRequireSasl=true\nquorum.auth.serverRequireSasl=true
quorum.auth.kerberos.servicePrincipal=zk/_HOST
authProvider.1=org.apache.zookeeper.server.auth.SASLAuthenticationProvider
sessionRequireClientSASLAuth=true
server.1=a:1:2\nserver.2=b:1:2\nserver.3=c:1:2\n";

fn has_logged(run: &Run, words: &str) -> bool {
    (1..=3).any(|node| run.node_log(node).contains(words))
}

#[test]
#[ignore = "needs Maven and Curator"]
fn servers_clients_and_an_application_log_in_and_a_wrong_secret_keeps_a_node_out() {
    let home = Home::new();
    home.write("zoo.cfg", ZOO_CFG);
    let app = format!("--app '{}' --app-copies 1", curator(&home, "careful"));
    let flags = "--jvm-flags '-XX:TieredStopAtLevel=1 -Djava.security.auth.login.config=absent'";
    let run = home.run(&format!(
        "wrong-secret --target {NEWEST} --zoo-cfg zoo.cfg {flags} {app}"
    ));
    assert!(has_logged(&run, "Failed to authenticate using SASL"));
    run.assert_valid();
    assert!(has_logged(
        &run,
        "Successfully completed the authentication using SASL"
    ));
    assert!(has_logged(&run, "adding SASL authorization"));
    assert!(run.results.metrics.syncs.diff + run.results.metrics.syncs.snap > 0);
    for file in ["summary.md", "junit.xml", "results.json", "report.html"] {
        assert!(
            run.home
                .read(&format!("out/{file}"))
                .contains("Kerberos is not tested"),
            "{file}"
        );
    }
}

#[test]
fn the_built_in_node_refuses_sasl() {
    (Home::new().zoobreak("run wrong-secret")).assert_error(2, "the built-in node has no SASL");
}

#[test]
#[ignore = "needs Maven and namespaces"]
fn soak_sasl_and_tls_are_turned_on_in_three_stages_needs_switch() {
    let sasl = run(&format!("enable-sasl --target {NEWEST}"));
    assert!(has_logged(
        sasl.assert_valid(),
        "Successfully completed the authentication using SASL"
    ));
    let tls = run(&format!("enable-tls --target {NEWEST}"));
    assert!(has_logged(
        tls.assert_valid(),
        "Using TLS encrypted quorum communication"
    ));
}

#[test]
#[ignore = "needs Maven"]
fn soak_sasl_that_is_demanded_in_one_stage_shuts_the_first_node_out() {
    let set = ["enableSasl", "learnerRequireSasl", "serverRequireSasl"]
        .map(|it| format!("quorum.auth.{it}=true"));
    let run = run(&format!(
        "change-settings --target {NEWEST} --param set={}",
        set.join(",")
    ));
    assert_ne!(run.finished.code, Some(0));
}
