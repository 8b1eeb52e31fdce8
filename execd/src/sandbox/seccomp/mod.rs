//! Has seccompiler compile `table`, once for all sandboxes, and applies the result in each.
//!
//! A seccompiler program has only two outcomes, and cannot test a range of calls. So each guard is
//! a program of its own, as are allowing and failing a call. Jumps pick one, and x32 calls kill.

mod table;

use std::collections::BTreeMap;

use anyhow::Result;
use libc::{
    BPF_ABS, BPF_JEQ, BPF_JGE, BPF_JGT, BPF_JMP, BPF_LD, BPF_RET, ENOSYS, SECCOMP_RET_KILL_PROCESS,
    c_int,
};
use seccompiler::SeccompAction::{self, Allow, Errno};
use seccompiler::{
    BpfProgram, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter, SeccompRule,
    sock_filter,
};
use serde::{Deserialize, Serialize};

pub use self::table::Links;
use self::table::{Case, Guard, Test};

const X32_BIT: u32 = 0x4000_0000;
/// Its offset in `struct seccomp_data`.
const NUMBER: u32 = 0;

/// `struct sock_filter`, in a form that can be sent to the init.
type Instruction = (u16, u8, u8, u32);

/// The kernel runs every filter that a process has, and any of them can refuse a call.
#[derive(Clone, Serialize, Deserialize)]
pub struct Filters {
    allowed: Vec<Instruction>,
    forbidden: Vec<Instruction>,
    forbidden_with_links: Vec<Instruction>,
    further: Vec<Vec<Instruction>>,
}

impl Filters {
    pub fn compile(ptrace: bool) -> Result<Self> {
        let load_number = ((BPF_LD | BPF_ABS) as u16, 0, 0, NUMBER);
        let mut allowed = vec![
            load_number,
            ((BPF_JMP | BPF_JGE) as u16, 0, 1, X32_BIT),
            (BPF_RET as u16, 0, 0, SECCOMP_RET_KILL_PROCESS),
        ];
        // Each program checks the architecture first, and never runs on into the next.
        for Guard { call, allowed: cases, otherwise } in table::guards() {
            let rules = (!cases.is_empty()).then_some((call, cases));
            let program = compile(rules, Allow, fail(otherwise))?;
            allowed.push(((BPF_JMP | BPF_JEQ) as u16, 0, program.len().try_into()?, call as u32));
            allowed.extend(program);
        }
        let tracing = if ptrace { table::TRACING } else { &[] };
        let mut plain = [table::ALLOWED, table::ALLOWED_ON_THIS_ARCHITECTURE, tracing].concat();
        plain.sort_unstable();
        // By runs of numbers, because every command waits while the kernel loads each instruction.
        let runs = Vec::from_iter(plain.chunk_by(|call, next| call + 1 >= *next));
        let unknown = compile(None, Allow, fail(ENOSYS))?;
        for (run, later) in runs.iter().zip((0..runs.len()).rev()) {
            let (to_unknown, to_known) = (2 * later + 1, 2 * later + unknown.len());
            let (first, last) = (run[0] as u32, run[run.len() - 1] as u32);
            allowed.push(((BPF_JMP | BPF_JGE) as u16, 0, to_unknown.try_into()?, first));
            allowed.push(((BPF_JMP | BPF_JGT) as u16, 0, to_known.try_into()?, last));
        }
        allowed.extend(unknown);
        allowed.extend(compile(None, fail(ENOSYS), Allow)?);

        let forbidden = |links| compile(table::forbidden(links), fail(libc::EPERM), Allow);
        Ok(Self {
            allowed,
            forbidden: forbidden(Links::Allowed)?,
            forbidden_with_links: forbidden(Links::Denied)?,
            further: Vec::new(),
        })
    }

    /// So that no program can be left that runs as execd's account. A filter cannot read the mode
    /// that `openat2` is given, and programs fall back to `openat`.
    pub fn without_set_id(&self) -> Result<Self> {
        let further = vec![
            compile(table::setting_id(), fail(libc::EPERM), Allow)?,
            compile([(libc::SYS_openat2, Vec::new())], fail(ENOSYS), Allow)?,
        ];
        Ok(Self { further, ..self.clone() })
    }

    pub fn apply(&self, links: Links) -> Result<(), seccompiler::Error> {
        self.programs(links).iter().try_for_each(|program| seccompiler::apply_filter(program))
    }

    /// `allowed` comes last, since it does not allow adding a filter.
    fn programs(&self, links: Links) -> Vec<BpfProgram> {
        let forbidden = match links {
            Links::Allowed => &self.forbidden,
            Links::Denied => &self.forbidden_with_links,
        };
        let instruction = |&(code, jt, jf, k): &Instruction| sock_filter { code, jt, jf, k };
        let programs = self.further.iter().chain([forbidden, &self.allowed]);
        programs.map(|program| program.iter().map(instruction).collect()).collect()
    }
}

/// A call that is listed without cases matches whatever its arguments are.
fn compile(
    calls: impl IntoIterator<Item = (libc::c_long, Vec<Case>)>,
    matched: SeccompAction,
    otherwise: SeccompAction,
) -> Result<Vec<Instruction>> {
    let condition = |Test { argument, mask, value }| {
        let masked = SeccompCmpOp::MaskedEq(mask.into());
        SeccompCondition::new(argument, SeccompCmpArgLen::Dword, masked, value.into())
    };
    let rule =
        |case: Case| SeccompRule::new(case.into_iter().map(condition).collect::<Result<_, _>>()?);
    let mut rules = BTreeMap::new();
    for (call, cases) in calls {
        rules.insert(call, cases.into_iter().map(rule).collect::<Result<_, _>>()?);
    }
    let filter = SeccompFilter::new(rules, otherwise, matched, std::env::consts::ARCH.try_into()?)?;
    Ok(BpfProgram::try_from(filter)?.into_iter().map(|it| (it.code, it.jt, it.jf, it.k)).collect())
}

fn fail(errno: c_int) -> SeccompAction {
    Errno(errno.unsigned_abs())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use libc::{BPF_ALU, BPF_AND, BPF_JA, c_long};

    use super::*;

    #[cfg(target_arch = "x86_64")]
    const NATIVE_ABI: u32 = 0xc000_003e;
    #[cfg(target_arch = "aarch64")]
    const NATIVE_ABI: u32 = 0xc000_00b7;
    const ABI: u32 = 4;
    const ARGUMENTS: u32 = 16;

    /// As the kernel would: the strictest action wins, and among equals the newest filter's.
    fn run(programs: &[BpfProgram], abi: u32, call: u32, arguments: [u32; 6]) -> u32 {
        let results = programs.iter().rev().map(|program| run_one(program, abi, call, arguments));
        results.min_by_key(|result| (result & libc::SECCOMP_RET_ACTION_FULL) as i32).unwrap()
    }

    fn program(links: Links) -> Vec<BpfProgram> {
        Filters::compile(false).unwrap().programs(links)
    }

    fn run_one(program: &[sock_filter], abi: u32, call: u32, arguments: [u32; 6]) -> u32 {
        let (mut next, mut value) = (0, 0);
        loop {
            let sock_filter { code, jt, jf, k } = program[next];
            let skip = |holds| usize::from(if holds { jt } else { jf });
            next += 1;
            match u32::from(code) {
                BPF_RET => return k,
                code if code == BPF_LD | BPF_ABS && k == ABI => value = abi,
                code if code == BPF_LD | BPF_ABS && k == NUMBER => value = call,
                code if code == BPF_LD | BPF_ABS => value = arguments[(k - ARGUMENTS) as usize / 8],
                code if code == BPF_ALU | BPF_AND => value &= k,
                code if code == BPF_JMP | BPF_JEQ => next += skip(value == k),
                code if code == BPF_JMP | BPF_JGE => next += skip(value >= k),
                code if code == BPF_JMP | BPF_JGT => next += skip(value > k),
                code if code == BPF_JMP | BPF_JA => next += k as usize,
                code => panic!("unknown instruction {code}"),
            }
        }
    }

    fn by_the_table(
        guards: &[Guard],
        forbidden: &[(c_long, Vec<Case>)],
        call: c_long,
        arguments: [u32; 6],
    ) -> SeccompAction {
        let holds = |test: &Test| arguments[usize::from(test.argument)] & test.mask == test.value;
        let any = |cases: &[Case]| cases.iter().any(|case| case.iter().all(holds));
        let mut plain = table::ALLOWED.iter().chain(table::ALLOWED_ON_THIS_ARCHITECTURE);
        let is_forbidden =
            forbidden.iter().any(|(it, cases)| *it == call && (cases.is_empty() || any(cases)));
        match guards.iter().find(|guard| guard.call == call) {
            Some(guard) if !any(&guard.allowed) => fail(guard.otherwise),
            None if !plain.any(|&it| it == call) => fail(libc::ENOSYS),
            _ if is_forbidden => fail(libc::EPERM),
            _ => Allow,
        }
    }

    #[test]
    fn foreign_abis_and_the_x32_bit_kill() {
        let program = program(Links::Allowed);
        let (i386, read) = (0x4000_0003, libc::SYS_read as u32);
        assert_eq!(run(&program, NATIVE_ABI, read, [0; 6]), libc::SECCOMP_RET_ALLOW);
        assert_eq!(run(&program, i386, read, [0; 6]), libc::SECCOMP_RET_KILL_PROCESS);
        assert_eq!(
            run(&program, NATIVE_ABI, X32_BIT | read, [0; 6]),
            libc::SECCOMP_RET_KILL_PROCESS
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 100, rng_seed: RngSeed::Fixed(1), ..Default::default()
        })]

        #[test]
        fn the_program_agrees_with_the_table_on_every_call(
            arguments in prop::array::uniform6(prop_oneof![0..3u32, 0..18u32, 0x5410..0x5425u32, any::<u32>()]),
            links in any::<bool>(),
        ) {
            let links = if links { Links::Allowed } else { Links::Denied };
            let (program, guards, forbidden) = (program(links), table::guards(), table::forbidden(links));
            for call in 0..600 {
                let expected = u32::from(by_the_table(&guards, &forbidden, call, arguments));
                prop_assert_eq!(run(&program, NATIVE_ABI, call as u32, arguments), expected, "{}", call);
            }
        }
    }
}
