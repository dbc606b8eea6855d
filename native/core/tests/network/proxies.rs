use serde_json::json;

use crate::credentials::user_file;
use crate::mocks::Security::Tls;
use crate::mocks::{Answer, Machine, Proxy, Service, Web};
use crate::sink::{Sink, assert_fails};

struct Network {
    service: Service,
    tokens: Web,
    iam: Web,
    proxy: Proxy,
}

impl Network {
    fn new() -> Self {
        let impersonated =
            json!({ "accessToken": "impersonated", "expireTime": "2999-01-01T00:00:00Z" });
        let iam = Web::start(Tls, move |_| Some((200, impersonated.to_string())));
        let (service, tokens) = (Service::start(Tls, |_| Answer::Created), Web::token_server(Tls));
        let proxy = Proxy::start([
            (service.endpoint(), service.address),
            (tokens.address.to_string(), tokens.address),
            ("iamcredentials.googleapis.com:443".into(), iam.address),
        ]);
        Self { service, tokens, iam, proxy }
    }

    fn machine(&self) -> Machine {
        let machine =
            Machine::new().with("HTTPS_PROXY", format!("http://me:pw@{}", self.proxy.address));
        let user = machine.file("user.json", user_file(&self.tokens));
        machine.with("GOOGLE_APPLICATION_CREDENTIALS", user)
    }

    fn create_one(&self, machine: &Machine, options: &[(&str, &str)]) {
        let endpoint = self.service.endpoint();
        machine
            .run(|| Sink::open(&[&[("endpoint", &*endpoint)], options].concat())?.create(1))
            .unwrap();
    }
}

#[test]
fn calls_tokens_and_impersonation_all_go_through_https_proxy() {
    let network = Network::new();
    network.create_one(&network.machine(), &[]);
    for target in [network.service.address, network.tokens.address] {
        assert!(network.proxy.tunnel_to(target).unwrap().contains("Basic bWU6cHc="));
    }

    // Impersonation has a fixed host, so it runs only once the proxy is known to catch token calls.
    let account = "creator@shop.iam.gserviceaccount.com";
    network.create_one(&network.machine(), &[("impersonate-service-account", account)]);
    let asked = &network.iam.visits()[0];
    assert!(asked.path.ends_with(&format!("/serviceAccounts/{account}:generateAccessToken")));
    assert_eq!(asked.headers["authorization"], "Bearer token-1");
    assert_eq!(network.service.calls()[1].token(), "impersonated");
}

#[test]
fn no_proxy_sends_calls_and_tokens_directly() {
    let network = Network::new();
    network.create_one(&network.machine().with("NO_PROXY", "example.com, 127.0.0.1"), &[]);
    assert_eq!(network.proxy.tunnel_to(network.service.address), None);
    assert_eq!(network.proxy.tunnel_to(network.tokens.address), None);
}

#[test]
fn a_socks_proxy_is_refused_by_the_name_of_its_variable() {
    for variable in ["ALL_PROXY", "all_proxy", "HTTPS_PROXY"] {
        let machine = Machine::new().with(variable, "socks5://me:hunter2@127.0.0.1:1");
        let opened = machine.run(|| Sink::open(&[("endpoint", "127.0.0.1:1")]));
        let reason = assert_fails(opened, &[&format!("{variable} names a socks5://"), "NO_PROXY"]);
        assert!(!reason.contains("hunter2"), "{reason}");
    }
}

/// The name is never looked up, whichever way the sink decides: a refused proxy fails the opening,
/// and so do these credentials, before any connection starts.
#[test]
fn no_proxy_takes_a_star_before_a_domain() {
    for (no_proxy, proxied) in [
        ("*.tasks.localhost", false),
        ("a.test, *.localhost", false),
        (".tasks.localhost", false),
        ("*", false),
        ("*.other.localhost", true),
    ] {
        let machine =
            Machine::new().with("HTTPS_PROXY", "socks5://127.0.0.1:1").with("NO_PROXY", no_proxy);
        let options =
            [("endpoint", "eu.tasks.localhost:1"), ("service-account-key-file", "/missing")];
        let cause = if proxied { "socks5" } else { "/missing" };
        assert_fails(machine.run(|| Sink::open(&options)), &[cause]);
    }
}
