//! Gathers the flags from the command line and the environment, also as aertje's emulator spells them.

use std::env;
use std::ffi::OsString;

use clap::error::ErrorKind;
use clap::{Arg, ArgAction, Command};

const PREFIX: &str = "CLOUD_TASKS_EMULATOR_";

/// The variables of aertje's emulator, and our flag for each.
const OTHER_VARIABLES: [(&str, &str); 5] = [
    ("INITIAL_QUEUES", "initial-queue"),
    ("INITIAL_QUEUE", "initial-queue"),
    ("OPENID_ISSUER", "openid-issuer"),
    ("APP_ENGINE_EMULATOR_HOST", "app-engine-base-url"),
    ("HARD_RESET_ON_PURGE_QUEUE", "hard-reset-on-purge-queue"),
];

/// Its flags that have no like here, and what to do instead.
const OTHER_FLAGS: [(&str, &str); 3] = [
    ("openid-signing-key", "each process makes its own key; serve it with --openid-issuer"),
    (
        "insecure-skip-tls-verify",
        "add the handler's certificate to the machine's, or use http:// and --allow-host",
    ),
    ("app-engine-region-id", "App Engine tasks go only to --app-engine-base-url"),
];

/// Returns the program's name, the flags from the environment and then those typed, and the notes.
pub fn gather(command: &mut Command) -> Result<(Vec<OsString>, Vec<String>), clap::Error> {
    let mut typed = env::args_os();
    let mut arguments = Vec::from_iter(typed.next());
    let typed: Vec<_> = typed.map(with_two_dashes).collect();
    let is_typed = |flag: &str| typed.iter().any(|argument| flag_name(argument) == Some(flag));
    let mut notes = Vec::new();

    for (flag, advice) in OTHER_FLAGS {
        if is_typed(flag) {
            let message = format!("there is no -{flag}: {advice}");
            return Err(command.error(ErrorKind::UnknownArgument, message));
        }
        if variable(&upper_case(flag)).is_some() {
            notes.push(format!("{} is not read: {advice}", upper_case(flag)));
        }
    }
    for flag in command.get_arguments() {
        let name = flag.get_long().unwrap_or_default();
        if !is_typed(name) && !flag.get_all_aliases().unwrap_or_default().into_iter().any(is_typed)
        {
            let values = from_environment(flag, name, &mut notes);
            arguments.extend(values.iter().map(|value| format!("--{name}={value}").into()));
        }
    }
    arguments.extend(typed);
    Ok((arguments, notes))
}

fn from_environment(flag: &Arg, name: &str, notes: &mut Vec<String>) -> Vec<String> {
    let own = format!("{PREFIX}{}", upper_case(name));
    let mut values = Vec::from_iter(variable(&own));
    if values.pop_if(|value| is_for_clients(name, value)).is_some() {
        notes.push(format!("{own} is not read, since it holds an address for clients"));
    }
    if values.is_empty() {
        let others = OTHER_VARIABLES.iter().filter(|(_, flag)| *flag == name);
        values.extend(others.filter_map(|(other, _)| variable(other)));
        // These two are set for too many other programs.
        if matches!(name, "host" | "port") && variable(&upper_case(name)).is_some() {
            notes.push(format!("{} is not read: set {own} or --{name}", upper_case(name)));
        }
    }
    match flag.get_action() {
        ArgAction::Append => {
            values.iter().flat_map(|list| split(list)).map(str::to_owned).collect()
        }
        _ => values,
    }
}

/// Firebase puts `host:port` in our variable for the host, and Kubernetes a URL in that for the port.
fn is_for_clients(flag: &str, value: &str) -> bool {
    match flag {
        "host" => value.matches(':').count() == 1 || value.contains("]:") || value.contains("://"),
        "port" => value.contains("://"),
        _ => false,
    }
}

/// Splits at the commas outside JSON's braces.
fn split(list: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0;
    let parts = list.split(move |character| {
        depth += i32::from(character == '{') - i32::from(character == '}');
        character == ',' && depth == 0
    });
    parts.map(str::trim).filter(|part| !part.is_empty())
}

/// Go takes one dash for two. Left alone, `-host` would be read as `-h` and print the help.
fn with_two_dashes(argument: OsString) -> OsString {
    let Some(flag) = argument.to_str().and_then(|text| text.strip_prefix('-')) else {
        return argument;
    };
    if flag.len() < 2 || !flag.starts_with(|first: char| first.is_ascii_alphabetic()) {
        return argument;
    }
    let (name, value) = flag.split_at(flag.find('=').unwrap_or(flag.len()));
    format!("--{}{value}", name.replace('_', "-")).into()
}

fn flag_name(argument: &OsString) -> Option<&str> {
    argument.to_str()?.strip_prefix("--")?.split('=').next()
}

/// An empty variable counts as unset, as compose files leave them.
fn variable(name: &str) -> Option<String> {
    let value = env::var_os(name)?.to_string_lossy().trim().to_owned();
    (!value.is_empty()).then_some(value)
}

fn upper_case(flag: &str) -> String {
    flag.to_uppercase().replace('-', "_")
}
