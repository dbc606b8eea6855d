use super::*;
use crate::fixtures::description;
use crate::settings::Settings;
use crate::wire::Description;

fn planned(url: &str) -> Result<(), String> {
    let columns = ["id", "order-no", "first name", "a?b"].map(String::from).into();
    let description = Description { columns, ..description(&[("http.url", url)]) };
    let settings = Settings::parse(&description).unwrap();
    Fixed::new(&description, &settings).map(drop).map_err(|error| error.to_string())
}

#[test]
fn any_column_can_fill_a_placeholder() {
    let template = "https://a.test/{order-no}/{a?b}/{id}?n={first name}";
    let values = [("order-no", "7"), ("a?b", "8"), ("first name", "A B")];
    let url = |id| check(templated(template, &[&values[..], &[("id", id)]].concat()));
    assert_eq!(planned(template), Ok(()));
    assert_eq!(url("9").unwrap().record.url(), "https://a.test/7/8/9?n=A%20B");
    assert_refused(url(".."), "would reach another path");
}

#[test]
fn a_near_miss_of_a_placeholder_is_refused_with_the_right_spelling() {
    for (typed, fix) in [
        ("{{id}}", "write {id}"),
        ("{{ id }}", "write {id}"),
        ("${id}", "write {id}"),
        ("{ id }", "write {id}"),
        ("{ID}", "write {id}"),
        ("{`order-no`}", "write {order-no}"),
        ("{order_no}", "write {order-no}"),
        ("{orderNo}", "write {order-no}"),
        (":id", "write {id}"),
        ("<id>", "write {id}"),
        ("x?n=$id", "write {id}"),
        ("{id", "character 16 is a brace without its pair"),
        ("id}", "character 18 is a brace without its pair"),
        ("{id}}", "character 20 is a brace without its pair"),
        ("{}", "use one of id, order-no"),
        ("{0}", "use one of id, order-no"),
    ] {
        let mistake = planned(&format!("https://a.test/{typed}")).expect_err(typed);
        assert!(mistake.contains(fix), "{typed}: {mistake}");
    }
    assert_eq!(planned("https://a.test/jobs/x:id?$id={id}&q=%7Bid%7D"), Ok(()));
}

#[test]
fn json_in_a_query_is_refused_and_not_shown() {
    for query in [r#"{"k":"hunter2"}"#, "{k:hunter2}", r#"{"a":{"k":"hunter2"}}"#] {
        let mistake = planned(&format!("https://a.test/?q={query}")).unwrap_err();
        assert!(mistake.contains("%7B") && !mistake.contains("hunter2"), "{mistake}");
        for url in [format!("https://a.test/?q={query}"), format!("https://a.test/?{query}")] {
            let reason = check(templated(&url, &[])).unwrap_err();
            assert!(!reason.contains("hunter2"), "{reason}");
        }
    }
}

#[test]
fn a_task_that_the_first_release_held_keeps_its_braces() {
    let held = templated(r#"https://a.test/{id}?q={"a":1}"#, &[("id", "7")]);
    let task = checker(&[]).release(held, NOW_MILLIS).unwrap();
    assert_eq!(task.failed().record.url(), r#"https://a.test/7?q={"a":1}"#);
}

#[test]
fn a_path_goes_before_the_rows_query_and_two_queries_are_joined() {
    for (base, template, url) in [
        ("in?token=abc", "/orders/{id}", "in/orders/1?token=abc"),
        ("in/?token=a/b?", "/orders?id={id}", "in/orders?token=a/b?&id=1"),
        ("in?", "/orders?id={id}", "in/orders?id=1"),
        ("in?a=1&", "/orders?id={id}", "in/orders?a=1&id=1"),
        ("in#top?x", "/orders/{id}", "in/orders/1#top?x"),
        ("?a=1#top", "/{id}#end", "1?a=1#end"),
    ] {
        let base = Some(format!("https://a.example.com/{base}"));
        let sent = check(TaskRecord { url: base, ..templated(template, &[("id", "1")]) });
        assert_eq!(sent.unwrap().record.url(), format!("https://a.example.com/{url}"));
    }
}

#[test]
fn the_default_audience_has_no_query_or_fragment() {
    let audience = |end: &str, given: Option<&str>| {
        let oidc_audience = given.map(String::from);
        let row = record(&format!("{HOOK}{end}"));
        let sent = check(TaskRecord { oidc_email: Some("a@p".into()), oidc_audience, ..row });
        sent.unwrap().record.oidc_audience
    };
    assert_eq!(audience("?a=1#b", None).unwrap(), HOOK);
    assert_eq!(audience("#b", Some(" ")).unwrap(), HOOK);
    assert_eq!(audience("?a=1", Some("mine")).unwrap(), "mine");
    assert_eq!(audience("", None), None, "the service then takes the URL");

    let bad = TaskRecord { oidc_email: Some("a@p".into()), ..record("https://a.test/in?a b") };
    let letter = write(&mut checker(&[]), bad).unwrap_err().dead_letter;
    assert!(letter.contains(r#""audience":"https://a.test/in""#), "{letter}");
}

#[test]
fn a_star_allows_every_host() {
    assert!(check_with(&[("http.allowed-hosts", "*")], record("https://me@[::1]:8/")).is_ok());
}
