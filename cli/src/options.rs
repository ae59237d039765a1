//! Lists the JVM's options.

use anyhow::Result;
use sargasso_hotspot::{Definition, OPTIONS};
use std::io::{self, Write};

const WIDTH: usize = 100;

pub fn print() -> Result<()> {
    let describe = |option: &Definition| {
        let default = if option.default.is_empty() { String::new() } else { format!(" [default: {}]", option.default) };
        let (mark, meaning) =
            (if option.is_graals_too { " (Graal's too)" } else { "" }, option.meaning.to_owned() + &default);
        let meaning = textwrap::indent(&textwrap::fill(&meaning, WIDTH - 6), "      ");
        format!("\n  -Dsargasso.{}={}{mark}\n{meaning}\n", option.name, option.form)
    };
    let heading = "Options for `sargasso java`. Those that are Graal's too also answer to -Dgraal. and -Djdk.graal.";
    Ok(write!(io::stdout(), "{heading}\n{}", OPTIONS.iter().map(describe).collect::<String>())?)
}
