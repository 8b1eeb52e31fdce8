//! Compiles `table` into one BPF program.
//!
//! seccompiler's own builder gives a filter only two outcomes and five instructions per call.
//! Loading that would take longer than the rest of the init's work.

mod table;

use libc::{BPF_ABS, BPF_ALU, BPF_AND, BPF_JEQ, BPF_JGE, BPF_JGT, BPF_JMP, BPF_LD, BPF_RET};
use libc::{c_int, c_long};
use seccompiler::sock_filter;

#[cfg(target_arch = "x86_64")]
const NATIVE_ABI: u32 = 0xc000_003e;
#[cfg(target_arch = "aarch64")]
const NATIVE_ABI: u32 = 0xc000_00b7;
const X32_BIT: u32 = 0x4000_0000;

// Offsets in `struct seccomp_data`.
const NUMBER: u32 = 0;
const ABI: u32 = 4;
const ARGUMENTS: u32 = 16;

#[derive(Clone, Copy, PartialEq)]
pub enum Links {
    /// Landlock decides where.
    Allowed,
    /// There is no Landlock, so no link or FIFO can be made anywhere.
    Denied,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Verdict {
    Allow,
    Fail(c_int),
    Kill,
}

/// The low 32 bits of an argument, which is all that the kernel reads of those that are tested.
#[derive(Clone, Copy)]
struct Argument(u32);

struct Test {
    argument: Argument,
    mask: u32,
    value: u32,
}

/// The first case whose tests all hold decides.
struct Guard {
    call: c_long,
    cases: Vec<(Vec<Test>, Verdict)>,
    otherwise: Verdict,
}

pub fn apply(links: Links) -> Result<(), seccompiler::Error> {
    seccompiler::apply_filter(&program(links))
}

fn program(links: Links) -> Vec<sock_filter> {
    let mut code = vec![load(ABI), jump(BPF_JEQ, NATIVE_ABI, 1, 0), decide(Verdict::Kill)];
    code.extend([load(NUMBER), jump(BPF_JGE, X32_BIT, 0, 1), decide(Verdict::Kill)]);

    let mut allowed = [table::ALLOWED, table::ALLOWED_ON_THIS_ARCHITECTURE].concat();
    allowed.sort_unstable();
    let runs: Vec<_> = allowed.chunk_by(|call, next| call + 1 == *next).collect();
    // In groups, because the kernel runs the program for every call's number as it loads it.
    for group in runs.chunks(runs.len().isqrt()) {
        let allow = |run: &&[c_long]| between(run, vec![decide(Verdict::Allow)]);
        code.extend(between(&group.concat(), group.iter().flat_map(allow).collect()));
    }

    for guard in table::guards(links) {
        let case = |(tests, verdict): &(Vec<Test>, Verdict)| {
            tests.iter().rfold(vec![decide(*verdict)], |body, test| test.guarding(body))
        };
        let mut body: Vec<_> = guard.cases.iter().flat_map(case).collect();
        body.push(decide(guard.otherwise));
        code.push(jump(BPF_JEQ, guard.call as u32, 0, body.len()));
        code.append(&mut body);
    }

    code.push(decide(Verdict::Fail(libc::ENOSYS)));
    code
}

/// Skips `body` for a call below the first of `calls` or above the last.
fn between(calls: &[c_long], body: Vec<sock_filter>) -> Vec<sock_filter> {
    let (first, last) = (calls[0] as u32, calls[calls.len() - 1] as u32);
    [vec![jump(BPF_JGE, first, 0, body.len() + 1), jump(BPF_JGT, last, body.len(), 0)], body]
        .concat()
}

fn instruction(code: u32, k: u32) -> sock_filter {
    sock_filter { code: code as u16, jt: 0, jf: 0, k }
}

fn load(offset: u32) -> sock_filter {
    instruction(BPF_LD | BPF_ABS, offset)
}

fn jump(comparison: u32, value: u32, skip_if_true: usize, skip_if_false: usize) -> sock_filter {
    assert!(skip_if_true.max(skip_if_false) <= u8::MAX.into(), "a guard has too many cases");
    let (jt, jf) = (skip_if_true as u8, skip_if_false as u8);
    sock_filter { jt, jf, ..instruction(BPF_JMP | comparison, value) }
}

fn decide(verdict: Verdict) -> sock_filter {
    let action = match verdict {
        Verdict::Allow => libc::SECCOMP_RET_ALLOW,
        Verdict::Fail(errno) => libc::SECCOMP_RET_ERRNO | errno as u32,
        Verdict::Kill => libc::SECCOMP_RET_KILL_PROCESS,
    };
    instruction(BPF_RET, action)
}

impl Argument {
    fn is(self, value: c_int) -> Test {
        self.masked(!0, value)
    }

    fn masked(self, mask: c_int, value: c_int) -> Test {
        Test { argument: self, mask: mask as u32, value: value as u32 }
    }
}

impl Test {
    /// Skips `body` unless the test holds.
    fn guarding(&self, body: Vec<sock_filter>) -> Vec<sock_filter> {
        let mut code = vec![load(ARGUMENTS + 8 * self.argument.0)];
        code.extend((self.mask != !0).then(|| instruction(BPF_ALU | BPF_AND, self.mask)));
        code.push(jump(BPF_JEQ, self.value, 0, body.len()));
        [code, body].concat()
    }
}

impl Guard {
    fn new(call: c_long, otherwise: Verdict) -> Self {
        Self { call, cases: Vec::new(), otherwise }
    }

    fn when(mut self, tests: impl Into<Vec<Test>>, verdict: Verdict) -> Self {
        self.cases.push((tests.into(), verdict));
        self
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// Runs the program as the kernel would.
    fn run(program: &[sock_filter], abi: u32, call: u32, arguments: [u32; 6]) -> u32 {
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
                code => panic!("unknown instruction {code}"),
            }
        }
    }

    fn by_the_table(guards: &[Guard], call: c_long, arguments: [u32; 6]) -> Verdict {
        let holds = |test: &Test| arguments[test.argument.0 as usize] & test.mask == test.value;
        if let Some(guard) = guards.iter().find(|guard| guard.call == call) {
            let case = guard.cases.iter().find(|(tests, _)| tests.iter().all(holds));
            case.map_or(guard.otherwise, |(_, verdict)| *verdict)
        } else if table::ALLOWED
            .iter()
            .chain(table::ALLOWED_ON_THIS_ARCHITECTURE)
            .any(|&it| it == call)
        {
            Verdict::Allow
        } else {
            Verdict::Fail(libc::ENOSYS)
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
            let (program, guards) = (program(links), table::guards(links));
            for call in 0..600 {
                let expected = decide(by_the_table(&guards, call, arguments)).k;
                prop_assert_eq!(run(&program, NATIVE_ABI, call as u32, arguments), expected, "{}", call);
            }
        }
    }
}
