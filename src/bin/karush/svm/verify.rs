//! `svm verify`.

use std::path::Path;

use clap::parser::ValueSource;
use clap::{ArgMatches, Args, Command, FromArgMatches};
use karush::format::libsvm::{ModelFile, Predictor};
use karush::kernel::Standard;
use karush::svm::Verification;
use serde_json::json;

use super::flags::Flags;
use super::job::Job;
use super::settings;
use crate::failure::Failure;
use crate::problem::tolerance;

/// Older releases of LIBSVM write a kernel's numbers with six digits.
const SAME_NUMBER: f64 = 1e-5;

#[derive(Args)]
#[command(disable_help_flag = true, allow_negative_numbers = true, args_override_self = true)]
#[command(mut_args(described))]
pub struct Verify {
    // Before the flags, which take their values out of the matches.
    #[command(flatten)]
    typed: Typed,
    #[command(flatten)]
    flags: Flags,
    /// The most that the relative gap may be
    #[arg(long, value_name = "T", default_value = "0.01", value_parser = tolerance)]
    tol: f64,
}

fn described(flag: clap::Arg) -> clap::Arg {
    match flag.get_id().as_str() {
        "model" => flag.required(true).help("A model from karush or from LIBSVM"),
        "machine" => flag.hide_default_value(true).help("The type of machine [default: the model's]"),
        "cost" => flag.help("The price of the loss [default: the model's]"),
        "nu" => flag
            .hide_default_value(true)
            .help("The nu of nu-SVC, one-class and nu-SVR [default: the model's]"),
        "tube" => flag
            .hide_default_value(true)
            .help("The error that epsilon-SVR does not count [default: the model's]"),
        // The model has the first four, and the rest do not change the problem.
        "kernel" | "degree" | "gamma" | "coef0" | "memory" | "tolerance" | "shrinking" | "folds" | "seed"
        | "gap" | "time_limit" | "probability" | "certify" => flag.hide(true),
        _ => flag,
    }
}

/// The flags that were typed, as against those left at their defaults.
struct Typed(Vec<clap::Id>);

impl Typed {
    fn has(&self, id: &str) -> bool {
        self.0.iter().any(|typed| typed == id)
    }
}

impl FromArgMatches for Typed {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let is_typed = |id: &&clap::Id| matches.value_source(id.as_str()) == Some(ValueSource::CommandLine);
        Ok(Self(matches.ids().filter(is_typed).cloned().collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|typed| *self = typed)
    }
}

impl Args for Typed {
    fn augment_args(command: Command) -> Command {
        command
    }

    fn augment_args_for_update(command: Command) -> Command {
        command
    }
}

impl Verify {
    pub fn run(mut self) -> Result<(), Failure> {
        if self.flags.certify {
            return Err(Failure::Refused(
                "`svm verify` proves nothing; use --certify with `svm train`".into(),
            ));
        }
        let path = self.flags.model.clone().expect("the model is a required argument");
        let file = ModelFile::read(&path)?;
        self.follow(&file.predictor, &path)?;
        settings::adopt_recorded(&mut self.flags, &file.predictor, |id| self.typed.has(id));
        let (flags, blame) = (&self.flags, Failure::about(&self.flags.data));
        let data = flags.common.read(&flags.data, file.columns.clone())?;
        let points = file.prepare(&data).map_err(&blame)?;
        let under = |flags: &Flags| {
            let job = Job::new(flags, data.clone())?;
            job.verify(&points, file.predictor.clone(), flags.cost.unwrap_or(1.0)).map_err(&blame)
        };
        let found = under(flags);
        let passes = |found: &Verification| found.relative_gap <= self.tol;
        let is_told = ["cost", "nu", "tube", "weight", "sample_weights"].iter().any(|id| self.typed.has(id));
        if !is_told && file.predictor.parameters().is_none() && !found.as_ref().is_ok_and(passes) {
            for implied in settings::implied(flags, &file.predictor, &data, &points) {
                if let Some(found) = under(&implied).ok().filter(passes) {
                    return self.report(&found, &implied, true, &path);
                }
            }
        }
        self.report(&found?, flags, false, &path)
    }

    /// Takes the type of machine and the kernel from the model, and refuses typed flags that say otherwise.
    fn follow(&mut self, model: &Predictor, path: &Path) -> Result<(), Failure> {
        // Where no loss is recorded, a C-SVC may be a logistic regression, and an epsilon-SVR a ridge regression.
        let (types, kernel): (&[u8], _) = match model {
            Predictor::Classifier(model) => (if model.has_nu() { &[1] } else { &[0, 5] }, model.kernel()),
            Predictor::Regressor(model) => (if model.has_nu() { &[4] } else { &[3, 6] }, model.kernel()),
            Predictor::OneClass(model) => (&[2], model.kernel()),
            _ => unreachable!("the program and the library are released together"),
        };
        let (number, degree, gamma, coef0) = match kernel {
            Standard::Linear => (0, None, None, None),
            Standard::Polynomial(k) => (1, Some(k.degree().into()), Some(k.gamma()), Some(k.offset())),
            Standard::Rbf(k) => (2, None, Some(k.gamma()), None),
            Standard::Sigmoid(k) => (3, None, Some(k.gamma()), Some(k.offset())),
            _ => (4, None, None, None),
        };
        let flags = &mut self.flags;
        let machine = match model.parameters() {
            Some(parameters) => settings::machine_of(parameters.loss).ok_or_else(|| {
                let cause =
                    "the model has a primal of its own, so only the program that states it can verify it";
                Failure::Refused(format!("{}: {cause}", path.display()))
            })?,
            None if types.contains(&flags.machine) => flags.machine,
            None => types[0],
        };
        for (id, letter, given, own) in [
            ("machine", 's', Some(flags.machine.into()), Some(f64::from(machine))),
            ("kernel", 't', Some(flags.kernel.into()), Some(number.into())),
            ("degree", 'd', Some(flags.degree.into()), degree),
            // As in LIBSVM, 0 asks for the default.
            ("gamma", 'g', flags.gamma(), gamma),
            ("coef0", 'r', Some(flags.coef0), coef0),
        ] {
            if let (Some(given), Some(own)) = (given, own)
                && self.typed.has(id)
                && !(0.0..=SAME_NUMBER * own.abs()).contains(&(given - own).abs())
            {
                let cause = format!("-{letter} {given} contradicts the model, which has -{letter} {own}");
                return Err(Failure::Refused(format!("{}: {cause}", path.display())));
            }
        }
        (flags.machine, flags.kernel, flags.common.probability) = (machine, number, 0);
        Ok(())
    }

    fn report(
        &self,
        found: &Verification,
        under: &Flags,
        are_implied: bool,
        path: &Path,
    ) -> Result<(), Failure> {
        let spelt = settings::spelt(under);
        let is_verified = found.relative_gap <= self.tol;
        let report = json!({
            "verified": is_verified,
            "tolerance": self.tol,
            "flags": spelt,
            "flags_implied": are_implied,
            "primal_objective": found.primal_objective,
            "dual_objective": found.dual_objective,
            "gap": found.gap,
            "relative_gap": found.relative_gap,
            "mismatch": found.mismatch.as_ref().map(ToString::to_string),
            "assumes_semidefinite": found.assumes_semidefinite,
        });
        let verdict = match (is_verified, found.assumes_semidefinite) {
            (false, _) => "not verified".into(),
            (true, false) => format!("within {} of the optimum, relatively", self.tol),
            (true, true) => format!(
                "within {} of the optimum, relatively, if the kernel is positive semidefinite",
                self.tol
            ),
        };
        let summary = [
            format!("verdict          {verdict}"),
            format!(
                "flags            {spelt}{}",
                if are_implied { ", as the coefficients imply" } else { "" }
            ),
            format!("primal objective {:.9e}", found.primal_objective),
            format!("dual objective   {:.9e}", found.dual_objective),
            format!("gap              {:.1e}", found.gap),
            format!("relative gap     {:.1e}\n", found.relative_gap),
        ];
        self.flags.common.show(&report, &summary.join("\n"), None)?;
        let cause = match &found.mismatch {
            _ if is_verified => return Ok(()),
            Some(mismatch) => format!("it does not belong to these data and flags: {mismatch}"),
            None => format!(
                "the relative gap of {:.1e} is over {}; training stopped early, or had other data or flags",
                found.relative_gap, self.tol
            ),
        };
        Err(Failure::Inconclusive(Some(format!("{}: {cause}", path.display()))))
    }
}
