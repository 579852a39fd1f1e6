//! The caller's main loop, which receives requests and sends answers.

use std::io::{Read, Write};
use std::panic::{AssertUnwindSafe, PanicHookInfo, catch_unwind};
use std::sync::Mutex;

use crate::Input;
use crate::operation::{Operation, take_registered};
use crate::system::{confine, take_channel};
use crate::wire::{NO_VALUE, PANICKED, RETURNED, TOO_LONG};

/// The most bytes that a printed result may have.
const LONGEST_ANSWER: usize = 1 << 16;

/// The file, the line and the message of the latest panic, on lines of their own.
static LAST_PANIC: Mutex<String> = Mutex::new(String::new());

/// Answers the command's requests, which come on standard input, until the command closes the channel.
pub fn serve() {
    let (mut requests, mut answers) = take_channel();
    let Some(settings) = receive(&mut requests) else { return };
    let stack_bytes = u32::from_le_bytes(settings[..4].try_into().unwrap()) as usize;
    std::panic::set_hook(Box::new(record_panic));
    // The thread's name differs between processes. A result that depends on the name then cannot become a witness.
    let name = format!("calls-{}", std::process::id());
    let thread = std::thread::Builder::new().name(name).stack_size(stack_bytes).spawn(move || {
        let filter = &settings[4..];
        if !filter.is_empty() && !confine(filter) {
            return;
        }
        let operations = take_registered();
        send(&mut answers, &describe(&operations));
        while let Some(request) = receive(&mut requests) {
            __fitcheck::arm();
            send(
                &mut answers,
                &answer(&mut Input { bytes: &request, operations: &operations, buffer: None, last_leak: None }),
            );
        }
    });
    let _ = thread.unwrap().join();
}

fn record_panic(info: &PanicHookInfo) {
    let text = info.payload().downcast_ref::<&str>().copied();
    let text = text.or(info.payload().downcast_ref::<String>().map(String::as_str)).unwrap_or_default();
    let (file, line) = info.location().map_or(("", 0), |place| (place.file(), place.line()));
    *LAST_PANIC.lock().unwrap() = format!("{file}\n{line}\n{text}");
}

/// Lists the operations, one on each line.
///
/// A line has the operation's id, the three kinds of its result, and the kinds of its parameters, separated by tabs.
/// A kind is three digits and the type's name, as in `111u8`. The digits say whether values of the type can be made,
/// printed and compared.
fn describe(operations: &[Operation]) -> String {
    let mut text = String::new();
    for operation in operations {
        text += &operation.id.to_string();
        for kind in operation.results.iter().chain(&operation.parameters) {
            let [make, show, compares] = [kind.make.is_some(), kind.show.is_some(), kind.compares].map(u8::from);
            text += &format!("\t{make}{show}{compares}{}", kind.name);
        }
        text += "\n";
    }
    text
}

fn answer(input: &mut Input) -> String {
    let shown = catch_unwind(AssertUnwindSafe(|| {
        let (value, show) = input.call()?;
        Some(show.map(|show| show(&*value)).unwrap_or_default())
    }));
    match shown {
        Ok(Some(text)) if text.len() > LONGEST_ANSWER => TOO_LONG.to_string(),
        Ok(Some(text)) => format!("{RETURNED}{text}"),
        Ok(None) => NO_VALUE.to_string(),
        Err(_) => format!("{PANICKED}{}", LAST_PANIC.lock().unwrap()),
    }
}

/// Reads one message. Returns `None` once the channel is closed.
fn receive(channel: &mut impl Read) -> Option<Vec<u8>> {
    let mut length = [0; 4];
    channel.read_exact(&mut length).ok()?;
    let mut bytes = vec![0; u32::from_le_bytes(length) as usize];
    channel.read_exact(&mut bytes).ok()?;
    Some(bytes)
}

fn send(channel: &mut impl Write, text: &str) {
    let _ = channel.write_all(&[&(text.len() as u32).to_le_bytes(), text.as_bytes()].concat());
}
