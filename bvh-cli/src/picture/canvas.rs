//! Pixels, with text and PNG encoding.

use anyhow::Result;
use font8x8::legacy::BASIC_LEGACY;
use glam::Vec3;

/// Red, green and blue in sRGB.
pub(crate) type Colour = [u8; 3];

/// The colour of a miss in the views that are not lit.
pub(super) const BACKGROUND: Colour = [28, 30, 36];

/// The side of a letter at scale 1, in pixels.
pub(super) const LETTER: u32 = 8;

/// Linear light as a colour on the screen.
pub(super) fn encode(light: Vec3) -> Colour {
    let curve = |x: f32| if x <= 0.003_130_8 { 12.92 * x } else { 1.055 * x.powf(1.0 / 2.4) - 0.055 };
    light.to_array().map(|x| (255.0 * curve(x) + 0.5) as u8)
}

/// `colour` at a `brightness` from 0 to 1.
pub(super) fn dimmed(colour: Colour, brightness: f32) -> Colour {
    colour.map(|channel| (f32::from(channel) * brightness) as u8)
}

pub(crate) struct Canvas {
    pub width: u32,
    pub height: u32,
    /// Row by row from the top.
    pub pixels: Vec<Colour>,
}

impl Canvas {
    /// Colours a pixel, unless it is outside.
    pub fn set(&mut self, x: u32, y: u32, colour: Colour) {
        if x < self.width && y < self.height {
            self.pixels[y as usize * self.width as usize + x as usize] = colour;
        }
    }

    pub fn fill(&mut self, [left, top]: [u32; 2], [width, height]: [u32; 2], colour: Colour) {
        for y in top..top + height {
            (left..left + width).for_each(|x| self.set(x, y, colour));
        }
    }

    /// Writes ASCII text whose upper left corner is given.
    pub fn text(&mut self, [left, top]: [u32; 2], scale: u32, text: &str, colour: Colour) {
        for (place, letter) in (0..).zip(text.chars()) {
            let glyph = BASIC_LEGACY.get(letter as usize).unwrap_or(&BASIC_LEGACY[usize::from(b'?')]);
            for (row, bits) in (0..).zip(glyph) {
                for column in (0..LETTER).filter(|column| bits >> column & 1 == 1) {
                    self.fill(
                        [left + (place * LETTER + column) * scale, top + row * scale],
                        [scale; 2],
                        colour,
                    );
                }
            }
        }
    }

    pub fn to_png(&self) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        let mut encoder = png::Encoder::new(&mut bytes, self.width, self.height);
        encoder.set_color(png::ColorType::Rgb);
        let mut writer = encoder.write_header()?;
        writer.write_image_data(self.pixels.as_flattened())?;
        writer.finish()?;
        Ok(bytes)
    }
}
