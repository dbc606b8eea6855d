//! The flags.

mod sources;

use std::net::{IpAddr, Ipv4Addr, ToSocketAddrs};

use clap::builder::BoolishValueParser;
use clap::{Arg, ArgAction, CommandFactory, FromArgMatches, Parser};
use url::Host;

use crate::declared;
use crate::hosts::{BaseUrl, HostPattern};
use crate::service::Settings;

/// A local Google Cloud Tasks service for tests, with faults and a movable clock.
///
/// It serves the v2 API over plaintext gRPC and REST, and a control API over HTTP and JSON.
/// Each flag can also be a variable: CLOUD_TASKS_EMULATOR_ALLOW_HOST for --allow-host, with commas
/// between several values.
#[derive(Parser)]
#[command(version, args_override_self = true)]
pub struct Options {
    /// The address to listen on. Nothing checks credentials
    #[arg(long, value_name = "ADDRESS", default_value = "localhost", value_parser = address)]
    pub host: IpAddr,

    /// The port of gRPC and REST; 0 picks a free one and prints it
    #[arg(long, default_value_t = 8123)]
    pub port: u16,

    /// The port of the control API; 0 picks a free one and prints it
    #[arg(long, value_name = "PORT", default_value_t = 8124)]
    pub control_port: u16,

    /// A queue that exists at start and after a reset: projects/P/locations/L/queues/Q, or JSON
    /// such as {"name":"projects/...","retryConfig":{"maxAttempts":3}}. Repeatable
    #[arg(long = "initial-queue", alias = "queue", value_name = "QUEUE", value_parser = declared::from_argument)]
    initial_queues: Vec<Settings>,

    /// A JSON file of such queues, as `gcloud tasks queues list --format=json` writes. Repeatable
    #[arg(long = "queue-file", value_name = "PATH", value_parser = declared::from_file)]
    queue_files: Vec<QueueFile>,

    /// Dispatch to this host besides loopback: a name, an address, *.example.com or *. Repeatable
    #[arg(long = "allow-host", value_name = "HOST")]
    pub allowed_hosts: Vec<HostPattern>,

    /// Where App Engine tasks go. Without it they stay undelivered
    #[arg(long, alias = "app-engine-emulator-host", value_name = "URL")]
    pub app_engine_base_url: Option<BaseUrl>,

    /// The issuer of OIDC tokens, such as http://tasks:8980. The keys are served on its port
    #[arg(long, value_name = "URL", value_parser = issuer)]
    pub openid_issuer: Option<IssuerUrl>,

    /// A service account that exists. Without this flag every account does. Repeatable
    #[arg(long = "service-account", value_name = "EMAIL")]
    pub service_accounts: Vec<String>,

    /// Refuse a gRPC call without the right routing header or with a deadline of 30 s or more, and
    /// a token on an http:// URL other than loopback
    #[arg(long)]
    pub strict: bool,

    /// Let PurgeQueue also free the names of the queue's tasks
    #[arg(long)]
    pub hard_reset_on_purge_queue: bool,

    /// How many finished tasks the control API keeps, within 256 MiB
    #[arg(long, value_name = "TASKS", default_value_t = 100_000)]
    pub keep_finished: usize,

    /// Stop when standard input closes, as it does when the parent process dies
    #[arg(long)]
    pub exit_with_stdin: bool,
}

/// An alias, so that clap takes a whole file as one value.
type QueueFile = Vec<Settings>;

#[derive(Clone)]
pub struct IssuerUrl {
    /// As it was typed, since verifiers compare it as text.
    pub text: String,
    pub port: u16,
}

impl Options {
    /// Exits on a mistake. Also returns a note for each variable that was left unread.
    pub fn read() -> (Self, Vec<String>) {
        let mut command = Self::command().mut_args(allow_true_or_false);
        let (arguments, notes) = sources::gather(&mut command).unwrap_or_else(|error| error.exit());
        let options = Self::from_arg_matches(&command.get_matches_from(arguments));
        (options.unwrap_or_else(|error| error.exit()), notes)
    }

    pub fn queues(&self) -> impl Iterator<Item = &Settings> {
        self.initial_queues.iter().chain(self.queue_files.iter().flatten())
    }
}

/// For variables, and for Go's form `-flag=false`.
fn allow_true_or_false(flag: Arg) -> Arg {
    match flag.get_action() {
        ArgAction::SetTrue => flag
            .action(ArgAction::Set)
            .num_args(0..=1)
            .require_equals(true)
            .default_value("false")
            .default_missing_value("true")
            .value_name("BOOL")
            .value_parser(BoolishValueParser::new()),
        _ => flag,
    }
}

fn address(text: &str) -> Result<IpAddr, &'static str> {
    let found = match Host::parse(text) {
        Ok(Host::Domain(name)) if name == "localhost" => Some(Ipv4Addr::LOCALHOST.into()),
        // In a compose file, this may be the container's own name.
        Ok(Host::Domain(name)) => {
            (name, 0).to_socket_addrs().ok().and_then(|mut all| Some(all.next()?.ip()))
        }
        _ => text.trim_matches(['[', ']']).parse().ok(),
    };
    found.ok_or("give an IP address or this machine's name, without a port")
}

fn issuer(text: &str) -> Result<IssuerUrl, &'static str> {
    match text.parse() {
        Ok(BaseUrl(url)) if url.scheme() == "http" && url.port() != Some(0) => {
            Ok(IssuerUrl { text: text.to_owned(), port: url.port().unwrap_or(80) })
        }
        _ => Err("give http://, a host and a port without a path, such as http://tasks:8980"),
    }
}
