//! The printed form as LaTeX.
//!
//! It is translated character by character, and every character that means something to TeX is escaped. So a user's
//! name can look odd, but can never be a command.

const HEADINGS: [&str; 4] = ["minimise", "maximise", "subject to", "where"];

const GREEK: &str = "α alpha β beta γ gamma δ delta ε varepsilon ζ zeta η eta θ theta ι iota κ kappa λ lambda μ mu ν nu \
    ξ xi π pi ρ rho σ sigma τ tau υ upsilon φ varphi χ chi ψ psi ω omega Γ Gamma Δ Delta Θ Theta Λ Lambda Ξ Xi Π Pi \
    Φ Phi Ψ Psi Ω Omega";

const SYMBOLS: [(&str, &str); 39] = [
    ("‖_*", r"\|_*"),
    ("⪯", r"\preceq "),
    ("√", r"\surd "),
    ("₊", "{}_+"),
    ("|", r"\vert "),
    ("‖_∞", r"\|_\infty "),
    ("⁻¹", "{}^{-1}"),
    ("−", "-"),
    ("≤", r"\le "),
    ("≥", r"\ge "),
    ("⪰", r"\succeq "),
    ("∈", r"\in "),
    ("∞", r"\infty "),
    ("·", r"\cdot "),
    ("∘", r"\circ "),
    ("×", r"\times "),
    ("Σ", r"\sum "),
    ("‖", r"\|"),
    ("⟨", r"\langle "),
    ("⟩", r"\rangle "),
    ("…", r"\dots "),
    ("ᵀ", r"{}^\top "),
    ("²", "{}^2"),
    ("ᵢ", "{}_i"),
    ("₀", "{}_0"),
    ("₁", "{}_1"),
    ("₂", "{}_2"),
    ("₃", "{}_3"),
    ("\\", r"\backslash "),
    ("{", r"\{"),
    ("}", r"\}"),
    ("_", r"\_"),
    ("$", r"\$"),
    ("&", r"\&"),
    ("#", r"\#"),
    ("%", r"\%"),
    ("^", r"\hat{}"),
    ("~", r"\sim "),
    ("'", r"\prime "),
];

const OPERATORS: [(&str, &str); 7] = [
    ("exp", r"\exp"),
    ("log", r"\log"),
    ("log_det", r"\log\det"),
    ("max", r"\max"),
    ("min", r"\min"),
    ("lambda_max", r"\lambda_{\max}"),
    ("lambda_min", r"\lambda_{\min}"),
];

/// An `aligned` environment for math mode, with one row for each line of `text`.
pub(crate) fn latex(text: &str) -> String {
    let row = |line: &str| {
        let heading = HEADINGS.into_iter().find(|heading| line.starts_with(heading));
        let body = line[heading.map_or(0, str::len)..].trim_start();
        // Four spaces or more come before a constraint's name.
        let (body, label) =
            body.split_once("    ").map_or((body, ""), |(body, label)| (body, label.trim_start()));
        let label = if label.is_empty() { String::new() } else { format!(" && {}", formula(label)) };
        format!(
            "&{} && {}{label}",
            heading.map_or(String::new(), |heading| format!(r"\text{{{heading}}}")),
            formula(body)
        )
    };
    format!(
        "\\begin{{aligned}}\n{}\n\\end{{aligned}}\n",
        text.lines().map(row).collect::<Vec<_>>().join(" \\\\\n")
    )
}

fn formula(mut rest: &str) -> String {
    let (mut latex, mut last) = (String::new(), ' ');
    while let Some(first) = rest.chars().next() {
        let run = |is_part: fn(char) -> bool| &rest[..rest.find(|c| !is_part(c)).unwrap_or(rest.len())];
        let word = run(|c| c.is_ascii_alphabetic() || c == '_');
        let greek = GREEK
            .split(' ')
            .skip_while(|entry| entry.chars().ne([first]))
            .nth(1)
            .filter(|_| !first.is_ascii());
        let (source, translated) = match first {
            _ if let Some(script) = script(rest) => script,
            _ if let Some(&(symbol, command)) = SYMBOLS.iter().find(|entry| rest.starts_with(entry.0)) => {
                (symbol, command.to_owned())
            }
            _ if let Some(&(_, command)) =
                OPERATORS.iter().find(|entry| entry.0 == word && rest[word.len()..].starts_with('(')) =>
            {
                (word, command.to_owned())
            }
            '0'..='9' if last.is_alphabetic() && last != 'ᵀ' && last != 'Σ' => {
                let digits = run(|c| c.is_ascii_digit());
                (digits, format!("{{}}_{{{digits}}}"))
            }
            _ if word.len() > 1 => (word, format!(r"\mathrm{{{}}}", word.replace('_', r"\_"))),
            '0'..='9' if let Some(number) = scientific(rest) => number,
            // Math mode drops spaces, so one that separates words or factors is spelt out.
            ' ' if last.is_ascii_alphanumeric() && rest[1..].starts_with(char::is_alphanumeric) => {
                (" ", r"\;".into())
            }
            _ => {
                let single = &rest[..first.len_utf8()];
                let plain = if first.is_control() {
                    "?".into()
                } else if first.is_ascii() {
                    single.into()
                } else {
                    format!(r"\text{{{first}}}")
                };
                (single, greek.map_or(plain, |name| format!(r"\{name} ")))
            }
        };
        latex += &translated;
        (last, rest) = (source.chars().last().unwrap_or(first), &rest[source.len()..]);
    }
    latex
}

/// An exponent, or the index of a norm, at the start of `text`, and its LaTeX.
fn script(text: &str) -> Option<(&str, String)> {
    let (mark, command) =
        [("^", "{}^"), ("‖_", r"\|_")].into_iter().find(|entry| text.starts_with(entry.0))?;
    let digits = text[mark.len()..].strip_prefix('−').unwrap_or(&text[mark.len()..]);
    let rest = digits.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
    let source = &text[..text.len() - rest.len()];
    (rest.len() < digits.len())
        .then(|| (source, format!("{command}{{{}}}", source[mark.len()..].replace('−', "-"))))
}

/// The number at the start of `text` and its LaTeX, if it has an exponent.
fn scientific(text: &str) -> Option<(&str, String)> {
    let mantissa = &text[..text.find(|c: char| !c.is_ascii_digit() && c != '.')?];
    let exponent = text[mantissa.len()..].strip_prefix('e')?;
    let sign = usize::from(exponent.starts_with('-'));
    let digits = exponent[sign..].chars().take_while(char::is_ascii_digit).count();
    let exponent = &exponent[..sign + digits];
    (digits > 0).then(|| {
        (&text[..mantissa.len() + 1 + exponent.len()], format!(r"{mantissa}\cdot 10^{{{exponent}}}"))
    })
}
