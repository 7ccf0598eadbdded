//! The cluster's verbs, on servers that are only values.

use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use futures_util::future::LocalBoxFuture;
use tokio::task::LocalSet;
use zoobreak_faults::{Condition, Pick, Selector, Span};
use zoobreak_history::{FaultStart, History, NodeInfo, Role, RoleSample};
use zoobreak_sandbox::Signal;

use super::*;
use crate::script::Script;
use crate::servers::{Instance, OnExit};

/// Three nodes, of which the highest that runs leads while a majority runs.
#[derive(Default)]
struct Puppets(Rc<RefCell<BTreeSet<NodeId>>>);

struct Puppet(NodeId, Rc<RefCell<BTreeSet<NodeId>>>, Cell<Option<OnExit>>);

impl Server for Puppets {
    fn version(&self) -> &str {
        "puppet"
    }

    fn launch(&self, machine: &Machine, exited: OnExit) -> std::io::Result<Box<dyn Instance>> {
        self.0.borrow_mut().insert(machine.id);
        Ok(Box::new(Puppet(
            machine.id,
            self.0.clone(),
            Some(exited).into(),
        )))
    }

    fn ask_role<'a>(&'a self, machine: &'a Machine) -> LocalBoxFuture<'a, RoleSample> {
        let (node, running) = (machine.id, self.0.borrow());
        let role = match running.last() {
            _ if running.len() < 2 => Role::Looking,
            Some(&highest) if highest == node => Role::Leader,
            _ => Role::Follower,
        };
        Box::pin(async move {
            RoleSample {
                node,
                role,
                zxid: None,
                epoch: Some(1),
            }
        })
    }
}

impl Instance for Puppet {
    fn signal(&self, signal: Signal) -> bool {
        if matches!(signal, Signal::SIGKILL | Signal::SIGTERM)
            && let Some(exited) = self.2.take()
        {
            self.1.borrow_mut().remove(&self.0);
            exited
                .send(Ok(ExitStatus::from_raw(signal as i32)))
                .unwrap();
        }
        true
    }
}

/// It ends as soon as it is launched.
struct Quitter(Puppets);

impl Server for Quitter {
    fn version(&self) -> &str {
        "quitter"
    }

    fn launch(&self, machine: &Machine, exited: OnExit) -> std::io::Result<Box<dyn Instance>> {
        exited.send(Ok(ExitStatus::default())).unwrap();
        Ok(Box::new(Puppet(machine.id, Rc::default(), Cell::default())))
    }

    fn ask_role<'a>(&'a self, machine: &'a Machine) -> LocalBoxFuture<'a, RoleSample> {
        self.0.ask_role(machine)
    }
}

/// Does `work` on a healthy ensemble of puppets, and returns the history up to its end.
pub(crate) fn on_puppets(work: impl AsyncFnOnce(&Rc<Cluster>)) -> History {
    let root = tempfile::tempdir().unwrap();
    let folder = RunFolder::create(root.path()).unwrap();
    let node = |id| NodeInfo {
        id,
        target: "builtin".into(),
        ..NodeInfo::default()
    };
    let info = RunInfo {
        nodes: (1..=3).map(node).collect(),
        network: "proxy".into(),
        settings: crate::settings::with_defaults(&Default::default())
            .unwrap()
            .into(),
        ..RunInfo::default()
    };
    folder.write_info(&info).unwrap();
    let mut blueprint = Script::of_run(&info).blueprint(&info).unwrap();
    blueprint.servers.fill(Rc::new(Puppets::default()));
    let runtime = NetworkKind::Proxy.enter().unwrap();
    LocalSet::new().block_on(&runtime, async {
        let cluster = Cluster::build(&folder, blueprint, |_| {}).await.unwrap();
        cluster.start(&[1, 2, 3]).await.unwrap();
        assert!(cluster.wait_until_formed().await.is_ok());
        work(&cluster).await;
        cluster.narrator.recorder.flush().unwrap();
    });
    folder.read_history().unwrap()
}

pub(crate) fn why_stuck<T>(result: StepResult<T>) -> String {
    match result {
        Err(Halt::Stuck(why)) => why,
        Err(Halt::Broken(error)) => panic!("{error}"),
        Ok(_) => panic!("it was not stuck"),
    }
}

#[test]
fn a_wait_ends_when_its_condition_holds_and_says_how_things_stood_when_it_does_not() {
    on_puppets(async |cluster| {
        let ended = cluster.ensemble.end(&[2, 3], Ending::Kill).await;
        assert_eq!(ended, [2, 3].map(|id| (id, "signal 9".to_owned())));
        assert!(
            cluster
                .wait_until(Condition::Looking, &[1], None)
                .await
                .is_ok()
        );
        let waited = cluster.wait_until(Condition::Leader, &[], Some(Span::millis(1)));
        assert!(why_stuck(waited.await).ends_with("nodes 1 (looking), 2 (down), 3 (down)"));
    });
}

#[test]
fn a_node_that_ended_by_itself_has_quit_as_soon_as_it_is_down() {
    on_puppets(async |cluster| {
        let node = cluster.ensemble.node(1);
        node.end(Ending::Kill).await;
        assert!(!node.has_quit());
        node.server.replace(Rc::new(Quitter(Puppets::default())));
        node.start().await.unwrap();
        while node.role() != Role::Down {
            tokio::task::yield_now().await;
        }
        assert!(node.has_quit());
        node.server.replace(node.initial_server.clone());
        node.start().await.unwrap();
        assert!(node.is_running() && !node.has_quit());
    });
}

#[test]
fn a_draw_avoids_what_is_taken_and_a_lent_name_hides_a_given_one() {
    on_puppets(async |cluster| {
        let named = |id| Names::from([("A".into(), vec![id])]);
        let aim = Aim {
            cluster,
            names: &named(1).into(),
            lent: &named(2),
            lenient: false,
        };
        for _ in 0..10 {
            let follower = aim.beside(&[1], Some(&Pick::Follower.into())).await;
            assert_eq!(follower.ok(), Some(vec![2]));
        }
        let at = async |name: &str| aim.at(&Selector::from(Pick::Name(name.into()))).await;
        assert_eq!(at("A").await.ok(), Some(vec![2]));
        assert!(why_stuck(at("B").await).contains("`B` was used before"));
    });
}

#[test]
fn faults_heal_latest_first_and_even_if_the_healer_is_cancelled() {
    on_puppets(async |cluster| {
        let healed = Rc::new(RefCell::new(Vec::new()));
        for nth in 1..=3 {
            let healed = healed.clone();
            let struck = Struck::until(Evidence::Elsewhere, async move |_: &Cluster| {
                tokio::task::yield_now().await;
                healed.borrow_mut().push(nth);
                Ok(())
            });
            cluster
                .faults
                .struck(cluster.faults.begin(FaultStart::default()), struck);
        }
        assert!(futures_util::FutureExt::now_or_never(cluster.heal(|_| true)).is_none());
        assert!(cluster.heal_everything().await.is_ok());
        assert_eq!(*healed.borrow(), [3, 2, 1]);
    });
}
