//! `bin/normalize` of the compiled-binary skill.

#[path = "../mod.rs"]
#[allow(dead_code, unused_imports, reason = "each program uses one of the operations")]
mod kernel;

fn main() -> std::process::ExitCode {
    kernel::command::main(kernel::normalize)
}
