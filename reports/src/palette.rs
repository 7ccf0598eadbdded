//! Okabe and Ito's colours, which the colour-blind can tell apart.

use plotters::style::RGBColor;
use zoobreak_history::Role;

pub(crate) const BLUE: RGBColor = RGBColor(0x00, 0x72, 0xb2);
pub(crate) const ORANGE: RGBColor = RGBColor(0xe6, 0x9f, 0x00);
pub(crate) const VERMILION: RGBColor = RGBColor(0xd5, 0x5e, 0x00);
const GREEN: RGBColor = RGBColor(0x00, 0x9e, 0x73);
const PURPLE: RGBColor = RGBColor(0xcc, 0x79, 0xa7);
const SKY: RGBColor = RGBColor(0x56, 0xb4, 0xe9);
const CHARCOAL: RGBColor = RGBColor(0x45, 0x4b, 0x54);

/// For the nth of several nodes, variants or the like.
pub(crate) fn series(index: usize) -> RGBColor {
    [BLUE, ORANGE, GREEN, PURPLE, SKY, VERMILION, CHARCOAL][index % 7]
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
        Role::Down => ("down", CHARCOAL),
    }
}

pub(crate) fn css(RGBColor(red, green, blue): RGBColor) -> String {
    format!("#{red:02x}{green:02x}{blue:02x}")
}
