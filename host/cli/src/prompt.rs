//! Questions to the person at the terminal. They go to stderr, so that stdout holds only the result.

use std::{
    cell::RefCell,
    io::{self, IsTerminal, Write},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
        mpsc::{self, Receiver},
    },
};

use crate::output::{self, BOLD, Failure, printable};

thread_local! {
    /// A read of stdin cannot be called off. So one that [`while_reading`] leaves behind answers the next question.
    static PENDING: RefCell<Option<Receiver<String>>> = const { RefCell::new(None) };
}

/// Runs `wait` with the next line that is typed and not blank, which may never come.
pub fn while_reading<T>(wait: impl FnOnce(&Receiver<String>) -> T) -> T {
    let (sender, lines) = mpsc::channel();
    let is_over = Arc::new(AtomicBool::new(false));
    let is_answer = Arc::clone(&is_over);
    std::thread::spawn(move || {
        let line =
            io::stdin().lines().map_while(Result::ok).find(|it| !it.trim().is_empty() || is_answer.load(Relaxed));
        line.map(|line| sender.send(line))
    });
    let outcome = wait(&lines);
    is_over.store(true, Relaxed);
    PENDING.set(Some(lines));
    outcome
}

/// Whether anyone is there to ask.
pub fn is_possible() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

/// One line, without the space around it.
pub fn line(question: &str) -> Result<String, Failure> {
    show(question);
    let pending = PENDING.take().and_then(|lines| lines.recv().ok());
    let answer = pending.or_else(|| io::stdin().lines().next()?.ok()).ok_or_else(cancelled)?;
    Ok(answer.trim().to_owned())
}

/// One line that is not echoed.
pub fn secret(question: &str) -> Result<String, Failure> {
    show(question);
    Ok(console::Term::stderr().read_secure_line().map_err(|_| cancelled())?.trim().to_owned())
}

pub fn yes_or_no(question: &str, default: bool) -> Result<bool, Failure> {
    loop {
        match line(&format!("{question} {}", if default { "[Y/n]" } else { "[y/N]" }))?.to_lowercase().as_str() {
            "" => return Ok(default),
            "y" | "yes" => return Ok(true),
            "n" | "no" => return Ok(false),
            _ => output::note("Answer y or n."),
        }
    }
}

/// Prints a menu, whose numbers start at 1.
pub fn menu(options: impl IntoIterator<Item = String>) {
    for (index, option) in options.into_iter().enumerate() {
        output::note(format_args!("  {BOLD}{}{BOLD:#}  {}", index + 1, printable(&option)));
    }
}

/// The index of one of the options. The first is the default.
pub fn choice(question: &str, options: &[String]) -> Result<usize, Failure> {
    menu(options.iter().cloned());
    loop {
        let answer = line(&format!("{question} [1]"))?;
        match if answer.is_empty() { Ok(1) } else { answer.parse::<usize>() } {
            Ok(number) if (1..=options.len()).contains(&number) => return Ok(number - 1),
            _ => output::note(format_args!("Give a number from 1 to {}.", options.len())),
        }
    }
}

/// A path as a terminal pastes it when a file is dropped there: in quotes, or with its spaces escaped.
pub fn unquoted(text: &str) -> String {
    let quoted = ['\'', '"'].into_iter().find_map(|quote| text.strip_prefix(quote)?.strip_suffix(quote));
    quoted.map_or_else(|| text.replace("\\ ", " "), str::to_owned)
}

fn show(question: &str) {
    let _ = write!(anstream::stderr(), "{BOLD}{}{BOLD:#} ", printable(question));
}

fn cancelled() -> Failure {
    Failure::Usage("there was no answer; nothing was changed".to_owned())
}
