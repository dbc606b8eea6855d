//! A local Google Cloud Tasks service. It shares no code with the connector, which it judges.

#![forbid(unsafe_code)]

// Lowest first: a module uses only those before it.
mod log;

mod api;

mod status;

mod clock;

mod hosts;

mod service;

mod faults;

mod declared;

mod options;

mod issuer;

mod emulator;

mod methods;

mod server;

mod dispatch;

mod grpc;

mod rest;

mod control;

use std::io;
use std::net::SocketAddr;
use std::process::ExitCode;
use std::sync::Arc;

use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{Notify, oneshot};

use emulator::Emulator;
use options::Options;

fn main() -> ExitCode {
    let (options, notes) = Options::read();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let outcome = runtime.and_then(|runtime| {
        let outcome = runtime.block_on(run(options, notes));
        runtime.shutdown_background();
        outcome
    });
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

async fn run(options: Options, notes: Vec<String>) -> io::Result<()> {
    let stop_signal = stop_signal()?;
    let listen_on = |port, flag| listen((options.host, port).into(), flag);
    let api = listen_on(options.port, "--port, or 0 for a free one")?;
    let control = listen_on(options.control_port, "--control-port, or 0 for a free one")?;
    let (api_address, control_address) = (api.local_addr()?, control.local_addr()?);
    let control_url = format!("http://{control_address}");
    let issuer = options.openid_issuer.clone();
    let own_port = issuer.as_ref().filter(|issuer| issuer.port != control_address.port());
    let keys =
        own_port.map(|issuer| listen_on(issuer.port, "port in --openid-issuer")).transpose()?;

    let exit_with_stdin = options.exit_with_stdin;
    let emulator = Emulator::new(options, issuer.map_or(control_url.clone(), |issuer| issuer.text));
    let emulator = Arc::new(emulator.map_err(|status| {
        io::Error::other(format!("--initial-queue or --queue-file: {}", status.message()))
    })?);
    log::line(format_args!("listening: grpc={api_address} control={control_url}"));
    notes.iter().for_each(|note| log::line(format_args!("note: {note}")));

    if let Some(keys) = keys {
        tokio::spawn(serve(keys, emulator.clone(), control::respond_with_keys));
    }
    tokio::select! {
        never = server::accept(api, |socket| connection(socket, emulator.clone())) => match never {},
        never = serve(control, emulator.clone(), control::respond) => match never {},
        never = dispatch::run(emulator.clone()) => match never {},
        () = stop_signal => {}
        () = stdin_closed(), if exit_with_stdin => {}
    }
    log::line("stopped");
    Ok(())
}

fn listen(address: SocketAddr, setting: &str) -> io::Result<TcpListener> {
    server::listen(address).map_err(|error| {
        io::Error::other(format!("cannot listen on {address}: {error}. Choose another {setting}."))
    })
}

async fn serve<F>(
    listener: TcpListener,
    emulator: Arc<Emulator>,
    respond: fn(server::Request, Arc<Emulator>) -> F,
) -> std::convert::Infallible
where
    F: Future<Output = server::Response> + Send + 'static,
{
    let connection = move |socket| {
        let emulator = emulator.clone();
        server::converse(socket, move |request| respond(request, emulator.clone()))
    };
    server::accept(listener, connection).await
}

/// A connection to the API, which may carry either protocol and which a fault may close.
async fn connection(socket: TcpStream, emulator: Arc<Emulator>) {
    emulator.state().counters.total_connections += 1;
    let mut drop_all = emulator.connections.subscribe();
    let hang_up = Arc::new(Notify::new());
    let respond = |request| {
        let (emulator, hang_up) = (emulator.clone(), hang_up.clone());
        async move {
            match grpc::is_call(&request) {
                true => grpc::respond(request, emulator, hang_up).await,
                false => rest::respond(request, emulator, hang_up).await,
            }
        }
    };
    tokio::select! {
        biased;
        _ = drop_all.changed() => {}
        () = hang_up.notified() => {}
        () = server::converse(socket, respond) => {}
    }
}

/// Listens from this call on, and not only once the future is polled.
#[cfg(unix)]
fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}

#[cfg(windows)]
fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    Ok(async move { _ = interrupt.recv().await })
}

async fn stdin_closed() {
    let (alive, ended) = oneshot::channel::<()>();
    std::thread::spawn(move || {
        let _ = io::copy(&mut io::stdin(), &mut io::sink());
        drop(alive);
    });
    let _ = ended.await;
}
