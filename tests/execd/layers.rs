//! Each test here fails if one layer of the sandbox is taken away.

use std::fs;
use std::io::ErrorKind;
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;

use bulkhead_tests::{Daemon, open_folder};
use nix::errno::Errno;
use nix::libc;

use super::{Site, assert_says};

/// Makes each system call in a sandbox, and returns the errors.
async fn errors(site: &Site, calls: &[(libc::c_long, &str)]) -> Vec<Errno> {
    let calls: String =
        calls.iter().map(|(number, arguments)| format!("({number}, {arguments}),")).collect();
    let script = format!(
        "python3 - <<'END'
import ctypes, os
libc = ctypes.CDLL(None, use_errno=True)
file = os.open('/tmp/file', os.O_CREAT | os.O_RDWR)
for call in [{calls}]:
    print(ctypes.get_errno() if libc.syscall(*call) < 0 else 0)
END"
    );
    site.chat()
        .output(&script)
        .await
        .lines()
        .map(|it| Errno::from_raw(it.parse().unwrap()))
        .collect()
}

#[tokio::test]
async fn a_command_shares_no_namespace_with_execd_and_has_no_privilege() {
    let site = Site::start().await;
    let execd = site.instance.pid(Daemon::Execd).await;
    let inside = site.chat().output("readlink /proc/self/ns/*").await;
    for kind in ["user", "mnt", "pid", "net", "ipc", "uts", "cgroup"] {
        let outside = fs::read_link(format!("/proc/{execd}/ns/{kind}")).unwrap();
        assert_says(&inside, &format!("{kind}:["));
        assert!(!inside.contains(outside.to_str().unwrap()), "{kind} is shared");
    }
    let status = site.chat().output("cat /proc/self/status").await;
    for line in
        ["CapEff:\t0000000000000000", "CapBnd:\t0000000000000000", "NoNewPrivs:\t1", "NSsid:\t1"]
    {
        assert_says(&status, line);
    }
    assert_eq!(site.chat().output("echo /proc/[0-9]*").await, "/proc/1 /proc/2\n");
}

#[tokio::test]
async fn a_command_cannot_reach_a_listener_on_the_hosts_loopback() {
    let site = Site::start().await;
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let port = listener.local_addr().unwrap().port();
    assert_says(
        &site.chat().run(&format!("echo > /dev/tcp/127.0.0.1/{port}")).await.stderr,
        "refused",
    );
    assert_eq!(listener.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
    assert_eq!(site.chat().output("tail -n +2 /proc/net/route").await, "");
}

#[tokio::test]
async fn a_command_sees_no_host_file_and_no_other_workspace() {
    let (site, host) = (Site::start().await, open_folder());
    let canary = host.path().join("canary");
    fs::write(&canary, "host").unwrap();
    fs::set_permissions(&canary, fs::Permissions::from_mode(0o644)).unwrap();
    site.execd.workspace("bob", "other").write("canary", "bob's").await.unwrap();

    let other = site.state("workspaces/other/files/canary");
    assert!(other.exists());
    for path in [canary, other, site.instance.operator_socket(), "/workspace/../other".into()] {
        site.chat().output(&format!("test ! -e {}", path.display())).await;
    }
    let top = site
        .chat()
        .output("cd /; echo *; cut -d : -f 1 /etc/passwd; echo /etc/ssl/*/ /var/*")
        .await;
    let top = top.replace(" lib64", "");
    assert_eq!(
        top,
        "bin data dev etc helpers home lib mnt node_modules opt proc project sbin skills tmp usr var workspace\nsandbox\nnobody\n\
         /etc/ssl/certs/ /var/cache /var/tmp\n"
    );
}

#[tokio::test]
async fn only_the_workspace_is_writable_and_kept() {
    let site = Site::start().await;
    let writable = r#"awk '$4 ~ /^rw/ && $3 !~ /^(devtmpfs|devpts|proc)$/ && $2 !~ "^/dev/[^s]" { print $2 }' /proc/mounts"#;
    assert_eq!(site.chat().output(writable).await, "/tmp\n/home\n/dev/shm\n/workspace\n");
    site.chat().output("touch /tmp/a ~/a /dev/shm/a a").await;
    assert_eq!(
        site.chat().output("find /tmp /home /dev/shm /workspace -type f").await,
        "/workspace/a\n"
    );
}

#[tokio::test]
async fn a_command_inherits_no_variable_or_descriptor() {
    let site = Site::start().await;
    assert_eq!(site.chat().output("ls /proc/$$/fd; true").await, "0\n1\n2\n");
    let names = site.chat().output("env | cut -d = -f 1 | LC_ALL=C sort | xargs").await;
    assert_eq!(
        names,
        "GIT_CONFIG_SYSTEM GOMAXPROCS HOME LANG LOGNAME MATPLOTLIBRC MPLBACKEND OMP_NUM_THREADS \
         OPENBLAS_NUM_THREADS PATH PWD PYTHONDONTWRITEBYTECODE PYTHONUNBUFFERED PYTHON_CPU_COUNT \
         RAYON_NUM_THREADS SHLVL TERM USER _\n"
    );
}

#[tokio::test]
async fn a_command_cannot_read_signal_or_limit_the_init() {
    let site = Site::start().await;
    let script =
        "for part in environ mem fd/1 root/usr; do test -r /proc/1/$part && echo read $part; done
        sleep 0.1; for signal in SEGV BUS TERM STOP KILL; do kill -$signal 1; done; sleep 0.1
        prlimit --pid 1 --cpu=1 2> /dev/null && echo limited
        grep -c workspace /proc/1/cmdline; exit 7";
    let ran = site.chat().run(script).await;
    assert_eq!((ran.stdout.as_str(), ran.finished.status), ("0\n", 7));
}

#[tokio::test]
async fn fifos_sockets_and_by_choice_links_are_refused_in_the_workspace_only() {
    let script = r#"for folder in /workspace /tmp; do
        cd $folder
        ln -s target link && echo $folder link
        mkfifo fifo && echo $folder fifo
        python3 -c 'import socket; socket.socket(socket.AF_UNIX).bind("socket")' && echo $folder socket
    done
    mv link fifo /workspace; ls -A /workspace"#;
    let in_tmp = "/tmp link\n/tmp fifo\n/tmp socket\n";
    assert_eq!(
        Site::with("[sandbox]\nlinks = false").await.chat().run(script).await.stdout,
        in_tmp
    );
    assert_eq!(
        Site::start().await.chat().run(script).await.stdout,
        format!("/workspace link\n{in_tmp}link\n")
    );
}

#[tokio::test]
async fn system_calls_outside_the_table_do_not_exist() {
    use libc::*;
    let site = Site::start().await;
    #[rustfmt::skip]
    let denied = [
        SYS_mount, SYS_umount2, SYS_fsopen, SYS_fsmount, SYS_open_tree, SYS_move_mount,
        SYS_mount_setattr, SYS_pivot_root, SYS_chroot, SYS_unshare, SYS_setns, SYS_clone3,
        SYS_io_uring_setup, SYS_io_uring_enter, SYS_ptrace, SYS_process_vm_readv,
        SYS_process_vm_writev, SYS_pidfd_getfd, SYS_bpf, SYS_keyctl, SYS_add_key, SYS_userfaultfd,
        SYS_perf_event_open, SYS_open_by_handle_at, SYS_vmsplice,
    ];
    let found = errors(&site, &denied.map(|call| (call, "-1, 0, 0, 0, 0, 0"))).await;
    assert_eq!(found, denied.map(|_| Errno::ENOSYS));
}

#[tokio::test]
async fn dangerous_arguments_are_refused() {
    use libc::*;
    let site = Site::start().await;
    // With CLONE_FS the kernel itself would say EINVAL, and start nothing.
    let new_user = format!("{}, 0, 0, 0, 0", CLONE_NEWUSER | CLONE_FS);
    let socket = |family, kind, protocol| format!("{family}, {kind}, {protocol}");
    let cases = [
        (SYS_clone, new_user, Errno::EPERM),
        (SYS_socket, socket(AF_PACKET, SOCK_DGRAM, 0), Errno::EAFNOSUPPORT),
        (SYS_socket, socket(AF_INET, SOCK_RAW, IPPROTO_ICMP), Errno::EAFNOSUPPORT),
        (SYS_socket, socket(AF_NETLINK, SOCK_RAW, NETLINK_NETFILTER), Errno::EAFNOSUPPORT),
        (SYS_socket, socket(AF_NETLINK, SOCK_RAW, NETLINK_ROUTE), Errno::UnknownErrno),
        (SYS_socketpair, format!("{}, 0", socket(AF_INET, SOCK_STREAM, 0)), Errno::EAFNOSUPPORT),
        (SYS_fcntl, format!("file, {F_SETLEASE}, {F_WRLCK}"), Errno::EINVAL),
        (SYS_fcntl, format!("file, {F_SETFD}, {FD_CLOEXEC}"), Errno::UnknownErrno),
        (SYS_fallocate, "file, 0, 0, 4096".into(), Errno::EOPNOTSUPP),
        (SYS_fsetxattr, "file, b'user.a', b'b', 1, 0".into(), Errno::EOPNOTSUPP),
        (SYS_ioctl, format!("file, {TIOCSTI}, 0"), Errno::EPERM),
        (SYS_ioctl, format!("file, {TIOCLINUX}, 0"), Errno::EPERM),
        (SYS_ioctl, format!("file, {TIOCSETD}, 0"), Errno::EPERM),
        (SYS_renameat2, format!("-1, b'/tmp/a', -1, b'/tmp/b', {RENAME_WHITEOUT}"), Errno::EINVAL),
        (SYS_ioctl, format!("file, {FICLONE}, -1"), Errno::ENOTTY),
        // The one device node that needs no privilege.
        (SYS_mknodat, format!("-1, b'/tmp/node', {S_IFCHR}, 0"), Errno::EPERM),
    ];
    let calls: Vec<_> =
        cases.iter().map(|(call, arguments, _)| (*call, arguments.as_str())).collect();
    assert_eq!(errors(&site, &calls).await, cases.each_ref().map(|case| case.2));
}

#[cfg(target_arch = "x86_64")]
#[tokio::test]
async fn a_call_with_the_x32_bit_kills() {
    let site = Site::start().await;
    let script = format!(
        "python3 -c 'import ctypes; ctypes.CDLL(None).syscall({})'",
        0x4000_0000 | libc::SYS_getpid
    );
    assert_eq!(site.chat().run(&script).await.finished.status, 128 + libc::SIGSYS);
}
