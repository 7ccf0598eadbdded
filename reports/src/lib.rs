//! Reports: each is one HTML file that opens offline.
//!
//! A page extends `templates/page.html`, which holds the style and the script. A view that several
//! pages share is a template of its own, and escapes whatever text it is given.

mod clock;
pub mod comparison;
pub mod digest;
mod elections;
mod explanation;
pub mod finding;
mod junit;
mod markdown;
pub mod nightly;
mod outages;
mod palette;
mod quotes;
pub mod replay;
mod run;
mod svg;
mod timeline;
pub mod tuning;
mod violations;

pub use clock::Clock;
pub use explanation::{LogSummary, explanation_report};
pub use run::run_report;
