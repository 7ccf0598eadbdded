//! A run's zxids, latency and throughput, in buckets of time.

use std::collections::BTreeMap;
use std::ops::Range;

use itertools::Itertools;
use plotters::style::RGBColor;
use zoobreak_checkers::elections::words;
use zoobreak_checkers::metrics::Latency;
use zoobreak_history::{Epoch, Event, History, Micros, NodeId, Operation, Zxid};

use super::plot::{self, Line};
use crate::palette;

const MAX_BUCKETS: Micros = 1000;
const MIN_BUCKET_MICROS: Micros = 100_000;

pub(crate) struct Chart {
    pub(super) title: &'static str,
    pub(super) top: String,
    pub(super) bottom: String,
    pub(super) legend: Vec<(String, String)>,
    pub(super) svg: String,
    /// What hovering shows, for each bucket, joined by `|`.
    pub(super) readouts: String,
}

struct Series {
    name: String,
    colour: RGBColor,
    /// For each bucket, a height from 0 to 1 and the value in words.
    values: Vec<Option<(f64, String)>>,
}

struct Buckets {
    axis: Range<Micros>,
    count: usize,
}

/// A chart with nothing to show is left out.
pub(crate) fn run_charts(
    axis: Range<Micros>,
    history: &History,
    operations: &[Operation],
) -> Vec<Chart> {
    let count = ((axis.end - axis.start) / MIN_BUCKET_MICROS).clamp(1, MAX_BUCKETS) as usize;
    let buckets = Buckets { axis, count };
    let charts = [
        buckets.zxids(history),
        buckets.latency(operations),
        buckets.throughput(operations),
    ];
    charts.into_iter().flatten().collect()
}

impl Buckets {
    fn width(&self) -> f64 {
        (self.axis.end - self.axis.start) as f64 / self.count as f64
    }

    fn index(&self, at: Micros) -> usize {
        (((at - self.axis.start) as f64 / self.width()) as usize).min(self.count - 1)
    }

    /// As plain numbers, zxids would show only their epochs, so the epochs are laid end to end.
    fn zxids(&self, history: &History) -> Option<Chart> {
        let mut samples: BTreeMap<NodeId, BTreeMap<usize, Option<Zxid>>> = BTreeMap::new();
        let mut lengths: BTreeMap<Epoch, u32> = BTreeMap::new();
        for entry in &history.entries {
            let (node, zxid) = match &entry.event {
                Event::Role(sample) => (sample.node, sample.zxid),
                Event::NodeExited(exit) => (exit.node, None),
                _ => continue,
            };
            samples
                .entry(node)
                .or_default()
                .insert(self.index(entry.at), zxid);
            if let Some(zxid) = zxid {
                let length = lengths.entry(zxid.epoch()).or_default();
                *length = zxid.counter().max(*length);
            }
        }
        let (&last_epoch, &last_counter) = lengths.last_key_value()?;
        let mut total = 0.0;
        let mut starts = BTreeMap::new();
        for (epoch, length) in lengths {
            starts.insert(epoch, total);
            total += f64::from(length) + 1.0;
        }
        let series = samples.iter().enumerate().map(|(nth, (node, samples))| {
            let value = |bucket| {
                let zxid = (*samples.range(..=bucket).next_back()?.1)?;
                let position = starts[&zxid.epoch()] + f64::from(zxid.counter());
                Some((position / total, words::zxid(zxid)))
            };
            Series {
                name: format!("node {node}"),
                colour: palette::series(nth),
                values: (0..self.count).map(value).collect(),
            }
        });
        let top = words::zxid(Zxid::new(last_epoch, last_counter));
        Some(self.chart("Last zxid", ["0".to_owned(), top], series.collect()))
    }

    fn latency(&self, operations: &[Operation]) -> Option<Chart> {
        let mut samples = vec![Vec::new(); self.count];
        for operation in operations {
            if let Some((at, _)) = operation.acknowledged() {
                samples[self.index(at)].push(at - operation.invoked);
            }
        }
        let latencies = samples
            .iter_mut()
            .map(|samples| Latency::of_samples(samples));
        let latencies = latencies.collect_vec();
        let slowest = latencies.iter().flatten().map(|latency| latency.p99_ms);
        // On a logarithmic scale, from 0.1 ms to the next power of ten.
        let decades = (slowest.reduce(f64::max)?.log10().ceil() + 1.0).max(1.0);
        let series = |name: &str, colour, quantile: fn(&Latency) -> f64| {
            let value = |latency: &Option<Latency>| {
                let millis = quantile(latency.as_ref()?);
                let height = (millis.max(0.1).log10() + 1.0) / decades;
                Some((height, words::duration((millis * 1e3) as Micros)))
            };
            Series {
                name: name.to_owned(),
                colour,
                values: latencies.iter().map(value).collect(),
            }
        };
        let top = format!("{} ms", 10f64.powf(decades - 1.0));
        let series = vec![
            series("p99", palette::ORANGE, |latency| latency.p99_ms),
            series("median", palette::BLUE, |latency| latency.p50_ms),
        ];
        Some(self.chart("Latency (log)", ["0.1 ms".to_owned(), top], series))
    }

    fn throughput(&self, operations: &[Operation]) -> Option<Chart> {
        let kinds = [
            ("ok", palette::BLUE),
            ("failed", palette::ORANGE),
            ("unknown", palette::VERMILION),
        ];
        let mut rates = vec![[0.0; 3]; self.count];
        for operation in operations {
            let kind = match operation.acknowledged() {
                Some(_) => 0,
                None if operation.failed() => 1,
                None => 2,
            };
            let at = operation.completion.map_or(operation.invoked, |(at, _)| at);
            rates[self.index(at)][kind] += 1e6 / self.width();
        }
        let peak = rates.iter().flatten().copied().fold(0.0, f64::max);
        let series = kinds.into_iter().enumerate().map(|(kind, (name, colour))| {
            let value = |rates: &[f64; 3]| {
                let rate = rates[kind];
                (kind == 0 || rate > 0.0).then(|| (rate / peak, format!("{rate:.0}")))
            };
            Series {
                name: name.to_owned(),
                colour,
                values: rates.iter().map(value).collect(),
            }
        });
        let scale = ["0".to_owned(), format!("{peak:.0}")];
        (peak > 0.0).then(|| self.chart("Operations/s", scale, series.collect()))
    }

    fn chart(&self, title: &'static str, [bottom, top]: [String; 2], series: Vec<Series>) -> Chart {
        let lines = series.iter().map(|series| self.line(series)).collect_vec();
        let readout = |bucket: usize| {
            let values = series.iter().filter_map(|series| {
                let (_, value) = series.values[bucket].as_ref()?;
                Some(format!("{} {value}", series.name))
            });
            values.format(", ").to_string()
        };
        Chart {
            title,
            top,
            bottom,
            svg: plot::lines(&self.axis, &lines),
            readouts: (0..self.count).map(readout).join("|"),
            legend: (series.into_iter())
                .map(|series| (series.name, palette::css(series.colour)))
                .collect(),
        }
    }

    fn line(&self, series: &Series) -> Line {
        let time = |bucket: f64| self.axis.start + (bucket * self.width()) as Micros;
        let points = series.values.iter().enumerate().map(|(bucket, value)| {
            let (height, _) = value.as_ref()?;
            Some((time(bucket as f64 + 0.5), *height))
        });
        let points = points.collect_vec();
        let pieces = points.split(Option::is_none).filter_map(|piece| {
            let mut piece = piece.iter().flatten().copied().collect_vec();
            // Repeated, so that a lone point shows as a dot.
            piece.push(*piece.last()?);
            Some(piece)
        });
        Line {
            colour: series.colour,
            pieces: pieces.collect(),
        }
    }
}
