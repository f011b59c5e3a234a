//! Colours that carry a meaning, and the strip at the foot of a picture that explains them.

use super::canvas::{Canvas, Colour, LETTER};

const PAPER: Colour = [16, 16, 20];
const INK: Colour = [235, 235, 235];

/// Numbers from `low` to `high` as colours from dark blue to dark red.
#[derive(Clone, Copy)]
pub(super) struct Scale {
    pub low: f32,
    pub high: f32,
}

impl Scale {
    /// From 0 to a round number that a few stray values may exceed.
    pub fn covering(values: impl Iterator<Item = f32>) -> Self {
        let mut values: Vec<f32> = values.collect();
        let rank = values.len() - values.len().div_ceil(1000).min(values.len());
        let top =
            if values.is_empty() { 0.0 } else { *values.select_nth_unstable_by(rank, f32::total_cmp).1 };
        let step = 4.0 * 10f32.powf((top / 20.0).log10().floor().max(0.0));
        Self { low: 0.0, high: (top / step).ceil().max(1.0) * step }
    }

    pub fn colour(self, value: f32) -> Colour {
        let place = (value - self.low) / (self.high - self.low).max(f32::MIN_POSITIVE);
        // The ends of this gradient are too dark to tell from the background.
        colorous::TURBO.eval_continuous(f64::from(0.05 + 0.9 * place.clamp(0.0, 1.0))).as_array()
    }
}

/// A colour for each number, unlike those of its neighbours.
pub(super) fn distinct_colour(number: usize) -> Colour {
    const GOLDEN: f64 = 0.618_033_988_749_895;
    colorous::SINEBOW
        .eval_continuous((number as f64 * GOLDEN).fract())
        .as_array()
        .map(|channel| 64 + channel / 4 * 3)
}

pub(super) enum Legend {
    Scale { title: String, scale: Scale },
    Swatches { title: String, swatches: Vec<(Colour, String)> },
}

impl Legend {
    /// Draws over the foot of the picture, which keeps its size. A thumbnail has no room and gets none.
    pub fn onto(&self, mut canvas: Canvas) -> Canvas {
        let zoom = (canvas.width / 900).min(canvas.height / 500).max(1);
        let (letter, gap) = (LETTER * zoom, 4 * zoom);
        let height = 3 * letter + 4 * gap;
        if canvas.height < 2 * height || canvas.width < 12 * letter {
            return canvas;
        }
        let top = canvas.height - height;
        canvas.fill([0, top], [canvas.width, height], PAPER);
        let row = |number: u32| top + gap + number * (letter + gap);
        let (Self::Scale { title, .. } | Self::Swatches { title, .. }) = self;
        canvas.text([letter, row(0)], zoom, title, INK);
        match self {
            Self::Scale { scale, .. } => {
                let (length, span) = (canvas.width - 2 * letter, scale.high - scale.low);
                for x in 0..length {
                    let colour = scale.colour(scale.low + span * x as f32 / length as f32);
                    canvas.fill([letter + x, row(1)], [1, letter], colour);
                }
                let ticks = (1..=(length / (8 * letter)).min(8))
                    .rfind(|&ticks| span % ticks as f32 == 0.0)
                    .unwrap_or(1);
                for tick in 0..=ticks {
                    let label = (scale.low + span * tick as f32 / ticks as f32).to_string();
                    let (x, width) = (letter + (length - 1) * tick / ticks, label.len() as u32 * letter);
                    canvas.fill([x, row(1)], [zoom, letter + gap / 2], INK);
                    let left = x.saturating_sub(width / 2).min((canvas.width - gap).saturating_sub(width));
                    canvas.text([left, row(2)], zoom, &label, INK);
                }
            }
            Self::Swatches { swatches, .. } => {
                let (mut left, middle) = (letter, row(1).midpoint(row(2)));
                for (colour, label) in swatches {
                    canvas.fill([left, middle], [letter; 2], *colour);
                    canvas.text([left + letter + gap, middle], zoom, label, INK);
                    left += (label.len() as u32 + 3) * letter;
                }
            }
        }
        canvas
    }
}
