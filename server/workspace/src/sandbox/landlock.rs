//! The portable level on Linux. Landlock closes files and TCP ports, and seccomp the other sockets.

use std::collections::BTreeMap;
use std::error::Error;
use std::path::{Path, PathBuf};

use landlock::{
    ABI, Access, AccessFs, AccessNet, LandlockStatus, NetPort, Ruleset, RulesetAttr,
    RulesetCreatedAttr, Scope, path_beneath_rules,
};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule,
};

use super::Policy;

const DEVICES: &[&str] =
    &["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/shm"];

/// Holds for the calling thread and all that it starts.
pub(super) fn restrict(policy: &Policy) -> Result<(), Box<dyn Error>> {
    let abi = ABI::V9;
    let mut ruleset =
        Ruleset::default().handle_access(AccessFs::from_all(abi))?.scope(Scope::from_all(abi))?;
    if !policy.network {
        ruleset = ruleset.handle_access(AccessNet::from_all(abi))?;
    }
    let closed: Vec<_> = policy.hidden.iter().chain([&policy.root]).map(PathBuf::as_path).collect();
    let readable =
        policy.readable.iter().flat_map(|path| around(path, &closed)).chain(["/proc".into()]);
    let writable = policy
        .writable
        .iter()
        .chain([&policy.tree])
        .chain(&policy.sockets)
        .cloned()
        .chain(DEVICES.iter().map(PathBuf::from));
    let mut ruleset = ruleset
        .create()?
        .add_rules(path_beneath_rules(readable, AccessFs::from_read(abi)))?
        .add_rules(path_beneath_rules(writable, AccessFs::from_all(abi)))?;
    for port in policy.ports.iter().filter(|_| !policy.network) {
        ruleset = ruleset.add_rule(NetPort::new(*port, AccessNet::ConnectTcp))?;
    }
    let guards_ports = matches!(ruleset.restrict_self()?.landlock, LandlockStatus::Available { effective_abi, .. } if effective_abi >= ABI::V4);
    Ok(seccompiler::apply_filter(&socket_filter(policy, guards_ports)?)?)
}

/// Landlock can only allow, so a folder with something closed in it is allowed piece by piece.
fn around(path: &Path, closed: &[&Path]) -> Vec<PathBuf> {
    if closed.contains(&path) {
        return Vec::new();
    }
    if !closed.iter().any(|closed| closed.starts_with(path)) {
        return vec![path.to_owned()];
    }
    let entries = path
        .read_dir()
        .into_iter()
        .flatten()
        .flatten()
        .filter(|entry| entry.file_type().is_ok_and(|kind| !kind.is_symlink()));
    entries.flat_map(|entry| around(&entry.path(), closed)).collect()
}

/// Where Landlock guards ports, plain TCP is left to it: a refused connection names its port, and a refused socket nothing.
fn socket_filter(policy: &Policy, guards_ports: bool) -> Result<BpfProgram, Box<dyn Error>> {
    let test = |argument, operator, value: i32| {
        SeccompCondition::new(argument, SeccompCmpArgLen::Dword, operator, value as u64)
    };
    let mut families = Vec::new();
    families.extend((!policy.sockets.is_empty()).then_some(libc::AF_UNIX));
    families.extend(
        (policy.network || guards_ports)
            .then_some([libc::AF_INET, libc::AF_INET6])
            .into_iter()
            .flatten(),
    );

    // A call with no rules is refused whatever its arguments.
    let mut refusals = Vec::new();
    if !families.is_empty() {
        refusals.push(SeccompRule::new(
            families
                .iter()
                .map(|family| test(0, SeccompCmpOp::Ne, *family))
                .collect::<Result<_, _>>()?,
        )?);
    }
    // io_uring can open sockets with no system call of that name.
    let mut calls = BTreeMap::from([(libc::SYS_io_uring_setup, Vec::new())]);
    if !families.is_empty() && !policy.network {
        for family in [libc::AF_INET, libc::AF_INET6] {
            let is_family = || test(0, SeccompCmpOp::Eq, family);
            refusals.push(SeccompRule::new(vec![
                is_family()?,
                test(1, SeccompCmpOp::MaskedEq(libc::SOCK_DGRAM as u64), libc::SOCK_DGRAM)?,
            ])?);
            refusals.push(SeccompRule::new(vec![
                is_family()?,
                test(1, SeccompCmpOp::MaskedEq(0xf), libc::SOCK_SEQPACKET)?,
            ])?);
            refusals.push(SeccompRule::new(vec![
                is_family()?,
                test(2, SeccompCmpOp::Ne, 0)?,
                test(2, SeccompCmpOp::Ne, libc::IPPROTO_TCP)?,
            ])?);
        }
        // These listen with no bind and connect with no connect, which is all that Landlock sees.
        calls.insert(libc::SYS_listen, Vec::new());
        for (call, flags) in
            [(libc::SYS_sendto, 3), (libc::SYS_sendmsg, 2), (libc::SYS_sendmmsg, 3)]
        {
            calls.insert(
                call,
                vec![SeccompRule::new(vec![test(
                    flags,
                    SeccompCmpOp::MaskedEq(libc::MSG_FASTOPEN as u64),
                    libc::MSG_FASTOPEN,
                )?])?],
            );
        }
    }
    calls.insert(libc::SYS_socket, refusals);
    Ok(SeccompFilter::new(
        calls,
        SeccompAction::Allow,
        SeccompAction::Errno(libc::EACCES as u32),
        std::env::consts::ARCH.try_into()?,
    )?
    .try_into()?)
}
