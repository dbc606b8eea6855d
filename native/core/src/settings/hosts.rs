//! The list of hosts that tasks may go to.

use url::Host;

use crate::text::quoted;

#[derive(Clone, Debug)]
pub struct AllowedHosts {
    /// Each is a host as the URL parser writes it, `*.` and a domain, or `*`.
    patterns: Vec<String>,
}

impl AllowedHosts {
    pub fn parse(list: &str) -> Result<Self, String> {
        let entries = list.split(|c: char| c == ',' || c == ';' || c.is_whitespace());
        let patterns: Vec<_> =
            entries.filter(|e| !e.is_empty()).map(pattern).collect::<Result<_, _>>()?;
        if patterns.is_empty() {
            return Err("list at least one host, or '*' to allow any".into());
        }
        Ok(Self { patterns })
    }

    pub fn is_any(&self) -> bool {
        self.patterns.iter().any(|pattern| pattern == "*")
    }

    pub fn allows(&self, host: &str) -> bool {
        self.patterns.iter().any(|pattern| match pattern.strip_prefix('*') {
            Some(suffix) => {
                host.strip_suffix(suffix).is_some_and(|sub| !sub.split('.').any(str::is_empty))
            }
            None => pattern == host,
        })
    }

    pub fn list(&self) -> String {
        self.patterns.join(", ")
    }
}

fn pattern(entry: &str) -> Result<String, String> {
    if entry == "*" {
        return Ok(entry.into());
    }
    let (wildcard, host) = entry.strip_prefix("*.").map_or(("", entry), |domain| ("*.", domain));
    match Host::parse(host) {
        Ok(Host::Domain(domain)) if !domain.contains('*') => Ok(format!("{wildcard}{domain}")),
        Ok(address @ (Host::Ipv4(_) | Host::Ipv6(_))) if wildcard.is_empty() => {
            Ok(address.to_string())
        }
        _ => Err(format!(
            "{} is no host; write api.example.com or *.example.com, without scheme, port or path",
            quoted(entry)
        )),
    }
}
