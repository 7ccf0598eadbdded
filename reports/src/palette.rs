//! Okabe and Ito's colours, which the colour-blind can tell apart.

use plotters::style::RGBColor;
use zoobreak_history::{NodeId, Role};

pub(crate) const BLUE: RGBColor = RGBColor(0x00, 0x72, 0xb2);
pub(crate) const ORANGE: RGBColor = RGBColor(0xe6, 0x9f, 0x00);
pub(crate) const VERMILION: RGBColor = RGBColor(0xd5, 0x5e, 0x00);
const GREEN: RGBColor = RGBColor(0x00, 0x9e, 0x73);
const PURPLE: RGBColor = RGBColor(0xcc, 0x79, 0xa7);
const SKY: RGBColor = RGBColor(0x56, 0xb4, 0xe9);
/// It shows on a light page and on a dark one.
pub(crate) const GREY: RGBColor = RGBColor(0x66, 0x6e, 0x7a);

/// For the nth of several variants or the like.
pub(crate) fn series(index: usize) -> RGBColor {
    [BLUE, ORANGE, GREEN, PURPLE, SKY, VERMILION, GREY][index % 7]
}

/// The same in every picture.
pub(crate) fn node(id: NodeId) -> RGBColor {
    series(id.wrapping_sub(1).rem_euclid(7) as usize)
}

/// A role's name and colour.
pub(crate) fn role(role: Role) -> (&'static str, RGBColor) {
    match role {
        Role::Leader => ("leader", BLUE),
        Role::Follower => ("follower", RGBColor(0xb5, 0xdd, 0xf5)),
        Role::Observer => ("observer", RGBColor(0x8f, 0xd4, 0xc1)),
        Role::Looking => ("looking", ORANGE),
        Role::Paused => ("paused", PURPLE),
        Role::Unresponsive => ("not answering", RGBColor(0xd3, 0xd6, 0xdb)),
        Role::Down => ("down", GREY),
    }
}

pub(crate) fn css(RGBColor(red, green, blue): RGBColor) -> String {
    format!("#{red:02x}{green:02x}{blue:02x}")
}
