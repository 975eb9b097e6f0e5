//! Tesseract, the OCR program. It runs outside the sandbox, so it is given plain pixels and never a user's file.

use std::{
    env,
    io::{self, Seek, Write},
    path::PathBuf,
    process::{Command, Stdio},
    sync::OnceLock,
    time::{Duration, Instant},
};

use autorag_model::config::path_variable;
use autorag_platform::{BASIC_VARIABLES, run_bounded_with_input};
use autorag_sandbox::Picture;

/// Names the program. Any value that is no file, such as `off`, turns OCR off.
const PROGRAM_VARIABLE: &str = "AUTORAG_TESSERACT";
/// As Tesseract takes them: `kor+eng`.
const LANGUAGES_VARIABLE: &str = "AUTORAG_OCR_LANGUAGES";

/// Where installers put it. The `PATH` of cron and of services often lacks these.
const USUAL_FOLDERS: [&str; 4] = ["/usr/bin", "/usr/local/bin", "/opt/homebrew/bin", r"C:\Program Files\Tesseract-OCR"];

/// Each costs time on every page, and some packages install over a hundred.
const MAX_LANGUAGES: usize = 4;
const MAX_OUTPUT_BYTES: usize = 1 << 20;
const LONGEST_LISTING: Duration = Duration::from_secs(30);

pub(crate) struct Tesseract {
    program: PathBuf,
    languages: OnceLock<Result<String, &'static str>>,
}

impl Tesseract {
    /// It is not started yet.
    pub(crate) fn find() -> Option<Self> {
        let path = env::var_os("PATH").unwrap_or_default();
        let folders = env::split_paths(&path).chain(USUAL_FOLDERS.map(PathBuf::from)).filter(|it| it.is_absolute());
        let mut installed = folders.map(|folder| folder.join(format!("tesseract{}", env::consts::EXE_SUFFIX)));
        let program = path_variable(PROGRAM_VARIABLE).or_else(|| installed.find(|program| program.is_file()))?;
        program.is_file().then(|| Self { program, languages: OnceLock::new() })
    }

    /// Those that it reads in. The `Err` is fit for a diagnostic.
    pub(crate) fn languages(&self) -> Result<&str, &'static str> {
        self.languages.get_or_init(|| self.choose_languages()).as_deref().map_err(|why| *why)
    }

    /// The text in a picture. It fails with `TimedOut` once `is_over`.
    pub(super) fn read(&self, picture: &Picture, is_over: &dyn Fn() -> bool) -> io::Result<String> {
        let mut input = tempfile::tempfile()?;
        write!(input, "P5\n{} {}\n255\n", picture.width, picture.height)?;
        input.write_all(&picture.shades)?;
        input.rewind()?;
        let languages = self.languages().map_err(io::Error::other)?;
        // Mode 1 also turns a page upright, but its analysis of the layout loses words of a single line.
        let layout = if picture.width > 8 * picture.height { "6" } else { "1" };
        // Its own guess at the resolution can cost a page's heading, and it would put a space after each Korean syllable.
        let settings = ["--dpi", "300", "-c", "preserve_interword_spaces=1"];
        let arguments = [&["stdin", "stdout", "-l", languages, "--psm", layout][..], &settings].concat();
        self.run(&arguments, input.into(), is_over)
    }

    fn choose_languages(&self) -> Result<String, &'static str> {
        let began = Instant::now();
        let listing = self.run(&["--list-langs"], Stdio::null(), &|| began.elapsed() > LONGEST_LISTING);
        let listing = listing.map_err(|_| "Tesseract does not run; try `tesseract --list-langs`")?;
        // The first line is a heading, and `osd` and `equ` are no languages.
        let mut installed: Vec<&str> =
            listing.lines().skip(1).map(str::trim).filter(|it| !["", "osd", "equ", "snum"].contains(it)).collect();
        // It prefers the first, and English comes with it whether or not it is wanted.
        installed.sort_by_key(|language| *language == "eng");
        match env::var(LANGUAGES_VARIABLE).ok().filter(|chosen| !chosen.is_empty()) {
            Some(chosen) if chosen.split('+').all(|language| installed.contains(&language)) => Ok(chosen),
            Some(_) => Err("AUTORAG_OCR_LANGUAGES names a language that `tesseract --list-langs` lacks"),
            None if installed.is_empty() => Err("Tesseract has no language; install one, such as tesseract-ocr-eng"),
            None if installed.len() > MAX_LANGUAGES => {
                Err("Tesseract has over four languages; choose yours, as in AUTORAG_OCR_LANGUAGES=kor+eng")
            }
            None => Ok(installed.join("+")),
        }
    }

    fn run(&self, arguments: &[&str], input: Stdio, is_over: &dyn Fn() -> bool) -> io::Result<String> {
        let inherited = BASIC_VARIABLES.iter().chain(&["TESSDATA_PREFIX"]);
        let mut command = Command::new(&self.program);
        command.args(arguments).env_clear().envs(inherited.filter_map(|name| Some((name, env::var_os(name)?))));
        // Files are read side by side, and its own threads would only compete.
        let output =
            run_bounded_with_input(command.env("OMP_THREAD_LIMIT", "1"), input, MAX_OUTPUT_BYTES, |_| true, is_over)?;
        if output.status != Some(0) {
            return Err(io::Error::other(output.stderr));
        }
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }
}
