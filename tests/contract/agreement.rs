//! What it means for an implementation to agree with the reference. The fuzzer uses it too.

use crate::{ErrorCode, Operation, kernel, reference};

/// The exit status, standard output and standard error.
pub type Behaviour = (i32, Vec<u8>, String);

pub fn run_kernel(operation: Operation, input: &[u8]) -> Behaviour {
    let operation = if operation == Operation::Normalize { kernel::normalize } else { kernel::toposort };
    let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
    let status = kernel::command::run(operation, 1, input, &mut stdout, &mut stderr);
    (status.into(), stdout, String::from_utf8(stderr).unwrap())
}

pub fn check_kernel(operation: Operation, input: &[u8]) {
    check("the kernel", operation, input, run_kernel(operation, input));
}

pub fn check(who: &str, operation: Operation, input: &[u8], (status, stdout, stderr): Behaviour) {
    let shown = || format!("{who}, {operation} of {}: {stderr}", input[..input.len().min(2000)].escape_ascii());
    match reference(operation, input) {
        Ok(answer) => assert!((status, &*stdout, &*stderr) == (0, answer.as_bytes(), ""), "{}", shown()),
        Err(error) => {
            assert!(status == 1 && stdout.is_empty() && stderr.find('\n') == Some(stderr.len() - 1), "{}", shown());
            let code: ErrorCode = stderr.split(": ").nth(1).and_then(|code| code.parse().ok()).unwrap();
            let either =
                [code, error.code()].iter().all(|code| matches!(code, ErrorCode::TooDeep | ErrorCode::InvalidJson));
            assert!(code == error.code() || (either && deep_and_malformed(input)), "{}, not {error}", shown());
        }
    }
}

/// The one case in which the contract allows two codes. Depth has no exact meaning in malformed
/// text, so any text with enough brackets counts as deep.
fn deep_and_malformed(input: &[u8]) -> bool {
    let wide = |unit: fn([u8; 2]) -> u16| {
        String::from_utf16(&input[2..].as_chunks().0.iter().copied().map(unit).collect::<Vec<_>>()).ok()
    };
    let text = match input {
        [0xFF, 0xFE, ..] if input.len().is_multiple_of(2) => wide(u16::from_le_bytes),
        [0xFE, 0xFF, ..] if input.len().is_multiple_of(2) => wide(u16::from_be_bytes),
        [0xEF, 0xBB, 0xBF, rest @ ..] | rest => String::from_utf8(rest.into()).ok(),
    };
    // Without recursion serde_json checks all syntax but surrogates, which show when brackets are gone.
    let well_formed = text.is_some_and(|text| {
        let bracketless =
            format!("\"{}\"", text.replace("\\\\", "x").replace("\\\"", "x").replace(['"', '\n', '\r', '\t'], "x"));
        serde_json::from_str::<serde::de::IgnoredAny>(&text).is_ok()
            && serde_json::from_str::<String>(&bracketless).is_ok()
    });
    !well_formed && input.iter().filter(|byte| b"[{".contains(byte)).count() > 100
}
