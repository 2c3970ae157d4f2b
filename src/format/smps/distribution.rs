//! A discrete distribution of some of the core's numbers, and its scenarios by their indices.

use fastrand::Rng;

/// A number of the core. Rows and columns are counted as there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) enum Place {
    Constant,
    Cost(usize),
    Entry { row: usize, column: usize },
    RightSide(usize),
    Lower(usize),
    Upper(usize),
}

pub(super) struct Realisation {
    pub(super) probability: f64,
    /// An earlier one, whose values hold where this one has none. The core's hold where neither has.
    pub(super) parent: Option<usize>,
    pub(super) values: Vec<(Place, f64)>,
}

/// Numbers that vary together, and independently of all others.
pub(super) struct Element {
    pub(super) realisations: Vec<Realisation>,
    /// The running sums of their probabilities.
    cumulative: Vec<f64>,
}

pub(super) struct Distribution {
    pub(super) elements: Vec<Element>,
    /// The number of draws and their seed, if it is sampled.
    pub(super) sample: Option<(usize, u64)>,
}

impl Element {
    pub(super) fn new(realisations: Vec<Realisation>) -> Self {
        let running = |sum: &mut f64, own: &Realisation| {
            *sum += own.probability;
            Some(*sum)
        };
        Self { cumulative: realisations.iter().scan(0.0, running).collect(), realisations }
    }

    pub(super) fn total(&self) -> f64 {
        self.cumulative.last().copied().unwrap_or(0.0)
    }

    fn draw(&self, random: &mut Rng) -> usize {
        let level = random.f64() * self.total();
        self.cumulative.partition_point(|&sum| sum <= level).min(self.cumulative.len() - 1)
    }
}

impl Distribution {
    /// The number of its scenarios, which may be astronomical.
    pub(super) fn size(&self) -> f64 {
        self.elements.iter().map(|element| element.realisations.len() as f64).product()
    }

    /// Has `set` give a scenario its values, some of which replace earlier ones, and returns its probability.
    ///
    /// In the full list the last element varies fastest. A draw depends only on the seed and its own index.
    pub(super) fn realise(&self, index: usize, mut set: impl FnMut(Place, f64)) -> f64 {
        let mixed = |seed: u64| Rng::with_seed(seed).u64(..);
        let mut random = self.sample.map(|(_, seed)| Rng::with_seed(mixed(mixed(seed) ^ index as u64)));
        let (mut rest, mut probability, mut line) = (index, 1.0, Vec::new());
        for element in self.elements.iter().rev() {
            let (all, count) = (&element.realisations, element.realisations.len());
            let chosen = random.as_mut().map_or(rest % count, |random| element.draw(random));
            (rest, probability) = (rest / count, probability * all[chosen].probability);
            line.extend(std::iter::successors(Some(chosen), |&own| all[own].parent));
            line.drain(..)
                .rev()
                .flat_map(|own| &all[own].values)
                .for_each(|&(place, value)| set(place, value));
        }
        self.sample.map_or(probability, |(draws, _)| 1.0 / draws as f64)
    }

    /// Every number that varies, with repeats.
    pub(super) fn places(&self) -> impl Iterator<Item = Place> {
        self.elements
            .iter()
            .flat_map(|element| &element.realisations)
            .flat_map(|own| &own.values)
            .map(|value| value.0)
    }
}
