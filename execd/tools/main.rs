//! This program belongs to execd's package, so that whatever installs execd installs it too.

fn main() -> std::process::ExitCode {
    bulkhead_tools::main()
}
