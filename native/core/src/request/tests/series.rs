//! Cron texts as people write them. The days of the week are from a calendar of 2027.

use jiff::Timestamp;

use super::*;
use crate::wire::Series;

/// Each row is a Friday's, at `NOW_MILLIS`.
fn series_of(cron: &str, zone: &str) -> Result<Series, (String, String)> {
    let mut row =
        TaskRecord { repeat: Some(cron.into()), time_zone: Some(zone.into()), ..record(HOOK) };
    let series = checker(&[]).take_series(&mut row);
    series.ok_or_else(|| (row.problem_code.unwrap(), row.problem.unwrap()))
}

fn next_two(cron: &str, zone: &str) -> String {
    let (series, now) = (series_of(cron, zone).unwrap(), NOW_MILLIS * 1000);
    let first = series.next(now + 1, now).unwrap().unwrap();
    let second = series.next(first + 1, now).unwrap().unwrap();
    let show = |micros| Timestamp::from_microsecond(micros).unwrap().strftime("%y-%m-%d %H:%M");
    format!("{}, {}", show(first), show(second))
}

#[test]
fn a_text_names_the_times_of_unix_cron() {
    for (cron, times) in [
        ("* * * * *", "27-01-15 08:01, 27-01-15 08:02"),
        ("0 9 * * MON", "27-01-18 09:00, 27-01-25 09:00"),
        (" 00\t09  * * mon-Fri ", "27-01-15 09:00, 27-01-18 09:00"),
        ("0 9 * * 0", "27-01-17 09:00, 27-01-24 09:00"),
        ("0 9 * * 7", "27-01-17 09:00, 27-01-24 09:00"),
        ("0 9 * * SAT-SUN", "27-01-16 09:00, 27-01-17 09:00"),
        ("0 9 * * 6,0", "27-01-16 09:00, 27-01-17 09:00"),
        ("*/45 * * * *", "27-01-15 08:45, 27-01-15 09:00"),
        ("5/30 * * * *", "27-01-15 08:05, 27-01-15 08:35"),
        ("0 1-23/12 * * *", "27-01-15 13:00, 27-01-16 01:00"),
        ("0 0 31 * *", "27-01-31 00:00, 27-03-31 00:00"),
        ("0 0 29 FEB *", "28-02-29 00:00, 32-02-29 00:00"),
        // Either day will do if both are given.
        ("0 0 16 * TUE", "27-01-16 00:00, 27-01-19 00:00"),
    ] {
        assert_eq!(next_two(cron, "UTC"), times, "{cron}");
    }
    assert_eq!(next_two("0 9 * * *", " asia/kathmandu"), "27-01-16 03:15, 27-01-17 03:15");
}

#[test]
fn a_bad_text_or_zone_makes_a_bad_row_that_names_the_cause() {
    for (cron, zone, words) in [
        ("", "UTC", "it has 0 fields"),
        ("@daily", "UTC", "it has 1 field;"),
        ("0 0 9 * * *", "UTC", "it has 6 fields"),
        ("0 9 ? * MON", "UTC", "'?' has no meaning"),
        ("0 9 L * *", "UTC", "'L' has no meaning"),
        ("0 9 * * MONDAY", "UTC", "'MONDAY' has no meaning"),
        ("0 24 * * *", "UTC", "'0 24 * * *'"),
        ("*/0 * * * *", "UTC", "'*/0 * * * *'"),
        ("0 9 * MON *", "UTC", "'0 9 * MON *'"),
        (", 9 * * *", "UTC", "', 9 * * *'"),
        ("0 9 30 2 *", "UTC", "no month that it names has such a day"),
        ("0 9 * * *", "Europe/Berlinn", "'Europe/Berlinn': no IANA time zone"),
        ("0 9 * * *", "+02:00", "no IANA time zone"),
        ("0 9 * * *", "", "no IANA time zone"),
    ] {
        let (code, reason) = series_of(cron, zone).expect_err(cron);
        assert_eq!(code, "bad-repeat");
        assert!(reason.contains(words), "expected {words:?} in {reason:?}");
    }
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn any_text_is_refused_or_has_a_next_time(
        cron in r"(([0-9]{1,2}|\*|[0-9*,/-]{1,5}|SUN|DEC|[0-9]{20}) ){5}",
    ) {
        if let Ok(series) = series_of(&cron, "Australia/Lord_Howe") {
            let now = NOW_MILLIS * 1000;
            prop_assert!(series.next(now + 1, now).unwrap().unwrap() > now);
            prop_assert!(series.next(0, now).unwrap().unwrap() <= now);
        }
    }
}
