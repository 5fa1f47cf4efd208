//! The walls that need no install: Landlock for files and signals, seccomp for what Landlock leaves open.

use std::collections::BTreeMap;
use std::error::Error;

use landlock::{
    ABI, Access, AccessFs, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetStatus, Scope, path_beneath_rules,
};
use rustix::thread::{CapabilitySet, CapabilitySets, set_capabilities};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter, SeccompRule,
    sock_filter,
};
use skillgauge::internal::process::protocol::Walls;

type Result<T = ()> = std::result::Result<T, Box<dyn Error>>;

/// Calls that reach past the walls: other processes' memory, kernel objects that outlive a process,
/// and changes to files that Landlock does not govern.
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
    libc::SYS_truncate,
    libc::SYS_setxattr,
    libc::SYS_lsetxattr,
    libc::SYS_fsetxattr,
    SETXATTRAT,
    libc::SYS_removexattr,
    libc::SYS_lremovexattr,
    libc::SYS_fremovexattr,
    REMOVEXATTRAT,
];

/// Changes of mode, owner and time cannot be limited to the workspace. They succeed and do nothing,
/// so that the usual `chmod +x PROGRAM && PROGRAM` costs no arm a turn.
const IGNORED: &[i64] =
    &[libc::SYS_fchmod, libc::SYS_fchmodat, FCHMODAT2, libc::SYS_fchown, libc::SYS_fchownat, libc::SYS_utimensat];
#[cfg(target_arch = "x86_64")]
const IGNORED_OLD: &[i64] =
    &[libc::SYS_chmod, libc::SYS_chown, libc::SYS_lchown, libc::SYS_utime, libc::SYS_utimes, libc::SYS_futimesat];
#[cfg(not(target_arch = "x86_64"))]
const IGNORED_OLD: &[i64] = &[];

const FCHMODAT2: i64 = 452;
const SETXATTRAT: i64 = 463;
const REMOVEXATTRAT: i64 = 466;

/// Confines this process and all that it starts.
pub fn confine(walls: &Walls) -> Result {
    let abi = ABI::V6;
    let status = Ruleset::default()
        .handle_access(AccessFs::from_all(abi))?
        .scope(Scope::from_all(abi))?
        .create()?
        .add_rules(path_beneath_rules(&walls.list, AccessFs::ReadDir))?
        .add_rules(path_beneath_rules(&walls.read, AccessFs::from_read(abi)))?
        .add_rules(path_beneath_rules(&walls.write, AccessFs::from_all(abi)))?
        .restrict_self()?;
    if status.ruleset == RulesetStatus::NotEnforced {
        return Err("this kernel has no Landlock".into());
    }
    let none = CapabilitySet::empty();
    set_capabilities(None, CapabilitySets { effective: none, permitted: none, inheritable: none })?;

    let argument = |index, test, value: i32| SeccompCondition::new(index, SeccompCmpArgLen::Dword, test, value as u64);
    let mut refused: BTreeMap<_, _> = REFUSED.iter().map(|&call| (call, Vec::new())).collect();
    let other_family =
        [libc::AF_INET, libc::AF_INET6, libc::AF_NETLINK].map(|family| argument(0, SeccompCmpOp::Ne, family));
    let other_family = SeccompRule::new(other_family.into_iter().collect::<std::result::Result<_, _>>()?)?;
    refused.insert(libc::SYS_socket, if walls.network { vec![other_family] } else { Vec::new() });
    // A datagram socket can send to any path, even if it was made as one of a pair.
    let datagram =
        SeccompRule::new(vec![argument(1, SeccompCmpOp::MaskedEq(libc::SOCK_DGRAM as u64), libc::SOCK_DGRAM)?])?;
    refused.insert(libc::SYS_socketpair, vec![datagram]);

    filter(refused, libc::EPERM)?;
    filter(IGNORED.iter().chain(IGNORED_OLD).map(|&call| (call, Vec::new())).collect(), 0)
}

fn filter(calls: BTreeMap<i64, Vec<SeccompRule>>, errno: i32) -> Result {
    let filter = SeccompFilter::new(
        calls,
        SeccompAction::Allow,
        SeccompAction::Errno(errno as u32),
        std::env::consts::ARCH.try_into()?,
    )?;
    let program = [&REFUSE_X32[..], &BpfProgram::try_from(filter)?].concat();
    Ok(seccompiler::apply_filter(&program)?)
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
