mod going_away;
mod grpc;
mod machine;
mod proxy;
mod tls;
mod web;

use std::net::SocketAddr;
use std::sync::LazyLock;

use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::Runtime;

pub use grpc::{Answer, Call, Service};
pub use machine::Machine;
pub use proxy::Proxy;
pub use web::{Visit, Web};

static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().unwrap());

trait Socket: AsyncRead + AsyncWrite + Unpin + Send {}

impl<S: AsyncRead + AsyncWrite + Unpin + Send> Socket for S {}

#[derive(Clone, Copy, PartialEq)]
pub enum Security {
    Plain,
    Tls,
    /// A server that takes no part in choosing a protocol.
    TlsWithoutAlpn,
}

/// Serves each connection to a new loopback port. It is given its number, from 0.
fn listen<F: Future + Send + 'static>(
    serve: impl Fn(TcpStream, usize) -> F + Send + 'static,
) -> SocketAddr {
    let listener = RUNTIME.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
    let address = listener.local_addr().unwrap();
    RUNTIME.spawn(async move {
        for number in 0.. {
            let (socket, _) = listener.accept().await.unwrap();
            socket.set_nodelay(true).unwrap();
            let served = serve(socket, number);
            tokio::spawn(async { drop(served.await) });
        }
    });
    address
}
