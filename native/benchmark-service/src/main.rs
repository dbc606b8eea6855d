//! Answers CreateTask on two loopback ports, plaintext and TLS, and prints them as its first line.
//!
//! Its one argument is the file that gets the certificate of its CA. It takes commands on standard
//! input, answers each with its counts, and exits when the input ends:
//!
//! - `reset LATENCY_MILLIS TASKS_PER_SECOND` clears the counts; a quota of 0 is none.
//! - `throttle TASKS_PER_SECOND` gives the queue `noisy` a quota of its own; at 0 it admits nothing.
//! - `ignore N` never answers one call in N.
//! - `stall` and `resume` withhold and release the replies.
//! - `count` changes nothing.

#![deny(unsafe_code)]

mod connection;
mod http2;
mod ledger;
mod messages;
mod tls;

use std::cell::RefCell;
use std::error::Error;
use std::rc::Rc;
use std::time::Duration;

use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::{LocalSet, spawn_local};
use tokio_rustls::TlsAcceptor;

use ledger::Ledger;

type Result<T = ()> = std::result::Result<T, Box<dyn Error>>;
type SharedLedger = Rc<RefCell<Ledger>>;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> Result {
    let ca_file = std::env::args_os().nth(1).ok_or("Usage: benchmark-service CA_FILE")?;
    let (acceptor, ca) = tls::self_issued()?;
    std::fs::write(ca_file, ca)?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    LocalSet::new().block_on(&runtime, async {
        let ledger = SharedLedger::default();
        let plain = listen(None, ledger.clone()).await?;
        let secure = listen(Some(acceptor), ledger.clone()).await?;
        println!("{plain} {secure}");
        let mut commands = BufReader::new(tokio::io::stdin()).lines();
        while let Some(command) = commands.next_line().await? {
            obey(&command, &mut ledger.borrow_mut())?;
            println!("{}", ledger.borrow().counts);
        }
        Ok(())
    })
}

fn obey(command: &str, ledger: &mut Ledger) -> Result {
    match command.split_whitespace().collect::<Vec<_>>()[..] {
        ["reset", latency, quota] => {
            *ledger = Ledger::new(Duration::from_millis(latency.parse()?), quota.parse()?)
        }
        ["throttle", quota] => ledger.throttle_noisy_queue(quota.parse()?),
        ["ignore", one_in] => ledger.ignore_one_in = Some(one_in.parse()?),
        ["stall"] => ledger.stalled = true,
        ["resume"] => ledger.stalled = false,
        ["count"] => {}
        _ => return Err(format!("Unknown command '{command}'").into()),
    }
    Ok(())
}

async fn listen(tls: Option<TlsAcceptor>, ledger: SharedLedger) -> Result<u16> {
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let port = listener.local_addr()?.port();
    spawn_local(async move {
        while let Ok((socket, _)) = listener.accept().await {
            // A client that goes away is routine, and one that fails reports it itself.
            spawn_local(greet(socket, tls.clone(), ledger.clone()));
        }
    });
    Ok(port)
}

async fn greet(socket: TcpStream, tls: Option<TlsAcceptor>, ledger: SharedLedger) -> Result {
    socket.set_nodelay(true)?;
    match tls {
        Some(tls) => connection::serve(tls.accept(socket).await?, ledger).await,
        None => connection::serve(socket, ledger).await,
    }
}
