//! Acting under another account. The kernel keeps ids per thread, so root can lend one out.

use std::path::Path;
use std::thread;

use bulkhead_proto::Connection;
use nix::unistd::User;
use rustix::thread::{Gid, Uid, set_thread_groups, set_thread_res_gid, set_thread_res_uid};
use tokio::sync::oneshot;

/// The uid and gid of an account, such as `bulkhead` or `bulkhead-exec`.
pub fn account(name: &str) -> (u32, u32) {
    let user = User::from_name(name).unwrap().unwrap_or_else(|| panic!("no account {name}"));
    (user.uid.as_raw(), user.gid.as_raw())
}

/// Does `work` with this uid and gid and no other group.
pub fn as_account<T: Send>(ids: (u32, u32), work: impl FnOnce() -> T + Send) -> T {
    let borrowed = || {
        become_account(ids);
        work()
    };
    thread::scope(|scope| scope.spawn(borrowed).join().unwrap())
}

/// A connection to one of execd's sockets that it sees as coming from this uid and gid.
pub async fn connect_as(ids: (u32, u32), socket: &Path) -> Connection {
    let socket = socket.to_owned();
    dialling_as(ids, move || bulkhead_proto::connect(&socket).unwrap()).await
}

/// Makes channels that connect with this uid and gid.
pub async fn dialling_as<T: Send + 'static>(
    ids: (u32, u32),
    make: impl FnOnce() -> T + Send + 'static,
) -> T {
    let (sender, receiver) = oneshot::channel();
    // A channel dials from the runtime that it was made in, so this one stays until the tests end.
    thread::spawn(move || {
        become_account(ids);
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        runtime.block_on(async {
            let _ = sender.send(make());
            std::future::pending::<()>().await;
        });
    });
    receiver.await.unwrap()
}

fn become_account((uid, gid): (u32, u32)) {
    let (uid, gid) = (Uid::from_raw(uid), Gid::from_raw(gid));
    set_thread_groups(&[]).expect("these tests need root");
    set_thread_res_gid(gid, gid, gid).unwrap();
    set_thread_res_uid(uid, uid, uid).unwrap();
}
