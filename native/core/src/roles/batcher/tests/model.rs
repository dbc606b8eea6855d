//! Any rows, limits and barriers give each row exactly once, within the limits, and no batch
//! closes without a cause.

use std::collections::BTreeMap;

use proptest::prelude::*;

use super::*;
use crate::fixtures::seeded;

#[derive(Clone, Debug)]
enum Step {
    Row { tenant: usize, text: String },
    Unframable,
    BadUrl,
    Pass(u64),
    Share(usize),
    Barrier,
}

fn steps() -> impl Strategy<Value = Vec<Step>> {
    let step = prop_oneof![
        30 => (0..4usize, r#"[a\]\[,"\\\n é]{0,60}"#).prop_map(|(tenant, text)| Step::Row { tenant, text }),
        1 => Just(Step::Unframable),
        1 => Just(Step::BadUrl),
        4 => (0..400u64).prop_map(Step::Pass),
        1 => (0..4000usize).prop_map(Step::Share),
        1 => Just(Step::Barrier),
    ];
    prop::collection::vec(step, 0..150)
}

#[derive(Clone, Debug)]
struct Limits {
    rows: usize,
    bytes: usize,
    wait_millis: u64,
    lines: bool,
    wrapped: bool,
    gzip: bool,
}

impl Limits {
    fn wrapper(&self) -> (&'static str, &'static str) {
        match (self.wrapped, self.lines) {
            (false, _) => ("", ""),
            (true, true) => ("first\n", "last"),
            (true, false) => (r#"{"events":"#, "}"),
        }
    }

    fn rig(&self) -> Rig {
        Rig::new(&[
            ("sink.batch.max-rows", &self.rows.to_string()),
            ("sink.batch.max-bytes", &self.bytes.to_string()),
            ("sink.batch.max-wait", &self.wait_millis.to_string()),
            ("sink.batch.framing", if self.lines { "lines" } else { "json-array" }),
            ("sink.batch.wrapper", &[self.wrapper().0, "{rows}", self.wrapper().1].concat()),
            ("body.compression", if self.gzip { "gzip" } else { "none" }),
        ])
    }

    fn size_alone(&self, row: &Value) -> usize {
        let (before, after) = self.wrapper();
        (if self.lines {
            format!("{before}{row}\n{after}")
        } else {
            format!("{before}[{row}]{after}")
        })
        .len()
    }

    fn parse(&self, body: &str) -> Vec<Value> {
        let (before, after) = self.wrapper();
        let rows = body.strip_prefix(before).unwrap().strip_suffix(after).unwrap();
        match self.lines {
            true => rows.lines().map(|line| serde_json::from_str(line).unwrap()).collect(),
            false => serde_json::from_str(rows).unwrap(),
        }
    }
}

prop_compose! {
    fn limits()(
        rows in 1..12usize, bytes in 20..700usize, wait_millis in 1..1000u64, (lines, wrapped, gzip) in any::<(bool, bool, bool)>()
    ) -> Limits {
        Limits { rows, bytes, wait_millis, lines, wrapped, gzip }
    }
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn each_row_is_sent_once_in_order_and_within_the_limits(limits in limits(), steps in steps()) {
        let (mut rig, wait) = (limits.rig(), Duration::from_millis(limits.wait_millis));
        let mut waiting = BTreeMap::<String, VecDeque<(Value, Instant)>>::new();
        for (number, step) in steps.into_iter().chain([Step::Barrier]).enumerate() {
            let (mut code, mut unexplained) = (None, 0);
            match step.clone() {
                Step::Row { tenant, text } => {
                    let row = json!([number, text]);
                    rig.write(to_tenant(tenant), Some(row.to_string().into()));
                    match limits.size_alone(&row) <= limits.bytes {
                        true => waiting.entry(tenant.to_string()).or_default().push_back((row, rig.now)),
                        false => code = Some("too-large"),
                    }
                }
                Step::Unframable => {
                    rig.write(to_tenant(0), Some("1\n],[2".into()));
                    code = Some("bad-body");
                }
                Step::BadUrl => {
                    rig.write(TaskRecord { url: Some("no".into()), ..to_tenant(0) }, Some("1".into()));
                    code = Some("bad-url");
                }
                Step::Pass(millis) => _ = rig.pass(Duration::from_millis(millis)),
                Step::Share(bytes) => rig.batcher.batches.max_bytes = bytes,
                Step::Barrier => rig.barrier(),
            }
            let (tasks, bad) = rig.take();
            prop_assert_eq!(Vec::from_iter(bad.iter().map(|row| &*row.code)), Vec::from_iter(code));
            for task in &tasks {
                let (body, headers) = (text(task), http(task).headers);
                let rows = limits.parse(&body);
                prop_assert!((1..=limits.rows).contains(&rows.len()) && body.len() <= limits.bytes);
                prop_assert_eq!(rows.len(), task.batch_rows as usize);
                prop_assert_eq!(headers.contains_key("Content-Encoding"), limits.gzip);
                let own = waiting.get_mut(&headers["X-Tenant"]).unwrap();
                let next_bytes = own.get(rows.len()).map_or(0, |(row, _)| row.to_string().len() + 1);
                let is_full = rows.len() == limits.rows || body.len() + next_bytes > limits.bytes;
                let is_due = rig.now - own[0].1 >= wait || matches!(step, Step::Barrier);
                unexplained += u64::from(!is_full && !is_due);
                let due = own.drain(..rows.len());
                prop_assert_eq!(rows, Vec::from_iter(due.map(|(row, _)| row)));
            }
            prop_assert!(unexplained <= take(&mut rig.batcher.batches.closed_early));
            prop_assert!(waiting.values().flatten().all(|(_, since)| rig.now - *since < wait));
            prop_assert!(waiting.values().all(|rows| rows.len() < limits.rows));
            if let Step::Barrier = step {
                prop_assert!(waiting.values().all(VecDeque::is_empty));
                prop_assert_eq!(rig.batcher.batches.amount(), Default::default());
            }
        }
    }
}
