//! The seccomp filters: which calls are refused, and which are handed to the broker.

use std::collections::BTreeMap;

use rustix::process::getpid;
use rustix::thread::gettid;
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter, SeccompRule,
    sock_filter,
};
use skillgauge::internal::process::protocol::Walls;

use super::Result;
use super::notification::Listener;

/// Calls by their numbers. Each matches if any of its rules does, or always if it has none.
type Calls = BTreeMap<i64, Vec<SeccompRule>>;

/// Calls that reach past the walls: to other processes' memory, and to kernel objects that outlive a process.
const REFUSED: &[i64] = &[
    libc::SYS_io_uring_setup,
    libc::SYS_ptrace,
    libc::SYS_process_vm_readv,
    libc::SYS_process_vm_writev,
    libc::SYS_bpf,
    libc::SYS_perf_event_open,
    libc::SYS_unshare,
    libc::SYS_setns,
    libc::SYS_mount,
    libc::SYS_keyctl,
    libc::SYS_add_key,
    libc::SYS_request_key,
    libc::SYS_mq_open,
    libc::SYS_shmget,
    libc::SYS_shmat,
    libc::SYS_shmctl,
    libc::SYS_msgget,
    libc::SYS_msgsnd,
    libc::SYS_msgrcv,
    libc::SYS_msgctl,
    libc::SYS_semget,
    libc::SYS_semctl,
    libc::SYS_semop,
    libc::SYS_semtimedop,
];

/// Calls whose first argument is the process or thread to be signalled.
const SIGNALS: &[i64] = &[
    libc::SYS_kill,
    libc::SYS_tkill,
    libc::SYS_tgkill,
    libc::SYS_rt_sigqueueinfo,
    libc::SYS_rt_tgsigqueueinfo,
    libc::SYS_pidfd_open,
];

/// Changes of mode, owner and time, which Landlock cannot keep within the walls. They never reach the kernel.
const ATTRIBUTE_CHANGES: &[i64] = &[
    libc::SYS_fchmod,
    libc::SYS_fchmodat,
    FCHMODAT2,
    libc::SYS_fchown,
    libc::SYS_fchownat,
    libc::SYS_utimensat,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_chmod,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_chown,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_lchown,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_utime,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_utimes,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_futimesat,
];

/// Changes of extended attributes, which Landlock cannot keep within the walls either.
pub const EXTENDED_CHANGES: &[i64] = &[
    libc::SYS_setxattr,
    libc::SYS_lsetxattr,
    libc::SYS_fsetxattr,
    SETXATTRAT,
    libc::SYS_removexattr,
    libc::SYS_lremovexattr,
    libc::SYS_fremovexattr,
    REMOVEXATTRAT,
];

pub const FCHMODAT2: i64 = 452;
const SETXATTRAT: i64 = 463;
const REMOVEXATTRAT: i64 = 466;

/// Filters this thread and all that it starts. The listener is `None` where a container already has the only one.
pub fn install(walls: &Walls) -> Result<Option<Listener>> {
    seccompiler::apply_filter(&compile(refused(walls)?, libc::SECCOMP_RET_ERRNO | libc::EPERM as u32)?)?;
    if let Ok(listener) = Listener::install(&compile(brokered()?, libc::SECCOMP_RET_USER_NOTIF)?) {
        return Ok(Some(listener));
    }
    // These then succeed and do nothing, so that the usual `chmod +x PROGRAM && PROGRAM` costs no arm a turn.
    seccompiler::apply_filter(&compile(all_changes(), libc::SECCOMP_RET_ERRNO)?)?;
    Ok(None)
}

fn refused(walls: &Walls) -> Result<Calls> {
    let mut calls = always(REFUSED);
    if !walls.truncation {
        calls.insert(libc::SYS_truncate, Vec::new());
    }

    let mut allowed_families = Vec::new();
    if walls.network {
        allowed_families.extend([libc::AF_INET, libc::AF_INET6, libc::AF_NETLINK]);
    }
    if walls.unix_sockets {
        allowed_families.push(libc::AF_UNIX);
    } else {
        // A datagram socket can send to any path, even if it was made as one of a pair.
        calls.insert(libc::SYS_socketpair, vec![has_bits(1, libc::SOCK_DGRAM)?]);
    }
    let mut is_another_family = Vec::new();
    for family in allowed_families {
        is_another_family.push(argument(0, SeccompCmpOp::Ne, family)?);
    }
    let rules = if is_another_family.is_empty() { Vec::new() } else { vec![SeccompRule::new(is_another_family)?] };
    calls.insert(libc::SYS_socket, rules);

    // This thread is within the walls, so Landlock would let a command kill the launcher by way of it.
    let is_launcher = vec![equals(0, getpid().as_raw_pid())?, equals(0, gettid().as_raw_pid())?];
    for &call in SIGNALS {
        calls.insert(call, is_launcher.clone());
    }
    Ok(calls)
}

/// Each of these makes its caller wait for the broker, so they are cut down to the forms that it may have to act on.
fn brokered() -> Result<Calls> {
    let mut calls = all_changes();
    calls.insert(libc::SYS_openat, vec![has_bits(2, libc::O_RDWR)?]);
    calls.insert(libc::SYS_faccessat, vec![has_bits(2, libc::W_OK)?]);
    calls.insert(libc::SYS_faccessat2, vec![has_bits(2, libc::W_OK)?]);
    calls.insert(libc::SYS_linkat, vec![equals(0, libc::AT_FDCWD)?]);
    calls.insert(libc::SYS_unlinkat, vec![equals(0, libc::AT_FDCWD)?]);
    #[cfg(target_arch = "x86_64")]
    {
        calls.insert(libc::SYS_open, vec![has_bits(1, libc::O_RDWR)?]);
        calls.insert(libc::SYS_access, vec![has_bits(1, libc::W_OK)?]);
        calls.extend(always(&[libc::SYS_link, libc::SYS_unlink]));
    }
    Ok(calls)
}

fn all_changes() -> Calls {
    always(&[ATTRIBUTE_CHANGES, EXTENDED_CHANGES].concat())
}

fn always(calls: &[i64]) -> Calls {
    calls.iter().map(|&call| (call, Vec::new())).collect()
}

fn argument(index: u8, test: SeccompCmpOp, value: i32) -> Result<SeccompCondition> {
    Ok(SeccompCondition::new(index, SeccompCmpArgLen::Dword, test, (value as u32).into())?)
}

fn equals(index: u8, value: i32) -> Result<SeccompRule> {
    Ok(SeccompRule::new(vec![argument(index, SeccompCmpOp::Eq, value)?])?)
}

fn has_bits(index: u8, bits: i32) -> Result<SeccompRule> {
    Ok(SeccompRule::new(vec![argument(index, SeccompCmpOp::MaskedEq(bits as u64), bits)?])?)
}

/// A filter that gives `verdict` for these calls, and lets all others through.
fn compile(calls: Calls, verdict: u32) -> Result<BpfProgram> {
    // seccompiler has no action that notifies a listener, so the verdict is put in the place of another action.
    let filter =
        SeccompFilter::new(calls, SeccompAction::Allow, SeccompAction::Log, std::env::consts::ARCH.try_into()?)?;
    let mut program = [&REFUSE_X32[..], &BpfProgram::try_from(filter)?].concat();
    for instruction in &mut program {
        if instruction.code == libc::BPF_RET as u16 && instruction.k == libc::SECCOMP_RET_LOG {
            instruction.k = verdict;
        }
    }
    Ok(program)
}

/// x86-64 has a second number for every call. To list those too would double the filter, whose length
/// sets the cost of installing it.
const REFUSE_X32: [sock_filter; 3] = {
    use libc::{BPF_ABS, BPF_JGE, BPF_JMP, BPF_LD, BPF_RET, BPF_W, ENOSYS, SECCOMP_RET_ERRNO};
    [
        sock_filter { code: (BPF_LD | BPF_W | BPF_ABS) as u16, jt: 0, jf: 0, k: 0 },
        sock_filter { code: (BPF_JMP | BPF_JGE) as u16, jt: 0, jf: 1, k: 0x4000_0000 },
        sock_filter { code: BPF_RET as u16, jt: 0, jf: 0, k: SECCOMP_RET_ERRNO | ENOSYS as u32 },
    ]
};
