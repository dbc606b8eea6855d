//! The client against servers on loopback, over real sockets.

mod connections;
mod credentials;
mod lookup;
mod mocks;
mod proxies;
mod sink;
