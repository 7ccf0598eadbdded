//! Partitions, as the directed links that they cut.

use itertools::Itertools;

use crate::{Direction, NodeId, Shape};

pub type Link = (NodeId, NodeId);

/// The links from `nodes` to `others` (out), back (in), or both.
pub fn between(nodes: &[NodeId], others: &[NodeId], direction: Direction) -> Vec<Link> {
    let pairs = nodes
        .iter()
        .copied()
        .cartesian_product(others.iter().copied());
    let directed = pairs
        .filter(|(node, other)| node != other)
        .flat_map(|(node, other)| {
            let out = (direction != Direction::In).then_some((node, other));
            let back = (direction != Direction::Out).then_some((other, node));
            out.into_iter().chain(back)
        });
    directed.sorted().dedup().collect()
}

/// The first of `nodes` is in the smaller half, or is the bridge.
pub fn partition(shape: Shape, nodes: &[NodeId]) -> Vec<Link> {
    let halves = |nodes: &[NodeId]| {
        let (smaller, larger) = nodes.split_at(nodes.len() / 2);
        between(smaller, larger, Direction::Both)
    };
    match shape {
        Shape::Halves => halves(nodes),
        Shape::Bridge => halves(&nodes[1..]),
        // Three nodes in a ring all touch, so the ring is opened.
        Shape::Ring if nodes.len() <= 3 => halves(&nodes[1..]),
        Shape::Ring => {
            // Each node reaches just enough neighbours to see a majority, and no two see the same.
            let reach = (nodes.len() / 2).div_ceil(2);
            let pairs = (0..nodes.len()).cartesian_product(0..nodes.len());
            let far =
                pairs.filter(|(a, b)| a.abs_diff(*b).min(nodes.len() - a.abs_diff(*b)) > reach);
            far.map(|(a, b)| (nodes[a], nodes[b])).collect()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn views(shape: Shape, count: NodeId) -> Vec<String> {
        let nodes: Vec<NodeId> = (1..=count).collect();
        let cut = partition(shape, &nodes);
        let view = |&node: &NodeId| {
            nodes
                .iter()
                .filter(|&&other| !cut.contains(&(node, other)))
                .join("")
        };
        nodes.iter().map(view).collect()
    }

    #[test]
    fn what_each_node_sees() {
        assert_eq!(views(Shape::Halves, 5), ["12", "12", "345", "345", "345"]);
        assert_eq!(
            views(Shape::Bridge, 5),
            ["12345", "123", "123", "145", "145"]
        );
        assert_eq!(views(Shape::Ring, 5), ["125", "123", "234", "345", "145"]);
        assert_eq!(views(Shape::Ring, 3), ["123", "12", "13"]);
        assert!(views(Shape::Ring, 7).iter().all(|view| view.len() == 5));
    }

    #[test]
    fn one_way_cuts_one_way() {
        assert_eq!(between(&[1], &[1, 2, 3], Direction::Out), [(1, 2), (1, 3)]);
        assert_eq!(between(&[1], &[1, 2, 3], Direction::In), [(2, 1), (3, 1)]);
    }
}
