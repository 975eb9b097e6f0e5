//! Follows a page's drawing operators just far enough to know where each glyph goes.

use autorag_sdk::extractor::{Failure, Picture};
use hayro_syntax::content::{Instruction, UntypedIter};
use hayro_syntax::object::{Array, Dict, Name, Object, Stream, String as PdfString};
use hayro_syntax::page::{Page, Resources};
use rustc_hash::FxHashMap;

use crate::canvas::{self, Canvas};
use crate::font::Fonts;
use crate::lines::{GlyphPosition, Line, Lines};
use crate::{matrix::Matrix, notes, streams::Streams};

const MAX_FORM_DEPTH: usize = 32;
const MAX_GLYPHS: usize = 64 << 20;
/// This many glyphs in a row are text, not a bullet or symbol.
const WORD_GLYPHS: usize = 12;
/// A page number or a scanner's name has fewer.
const STAMP_GLYPHS: usize = 100;

/// What the pages of one file share.
#[derive(Default)]
pub struct Reader {
    streams: Streams,
    fonts: Fonts,
    glyphs: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum PageKind {
    Blank,
    Text,
    /// It has images and no text.
    Image,
    /// Images cover it, and it has no more text than a stamp.
    StampedImage,
}

impl Reader {
    /// The lines of a page, and what kept any of it from being read.
    pub fn read_page(&mut self, page: &Page) -> (Vec<Line>, PageKind, Option<Failure>) {
        let content = self.page_content(page.raw());
        let mut pen = PageInterpreter::new(self);
        pen.run(&content, page.resources());
        let PageInterpreter { lines, image_area, mapped, unmapped, longest_unmapped, .. } = pen;
        let lines = lines.finish();
        let (width, height) = page.render_dimensions();
        let kind = match image_area {
            Some(_) if lines.is_empty() => PageKind::Image,
            Some(area) if area > 0.8 * width * height && mapped < STAMP_GLYPHS => PageKind::StampedImage,
            _ if lines.is_empty() => PageKind::Blank,
            _ => PageKind::Text,
        };
        // A few glyphs without a meaning are bullets and the like.
        if unmapped > mapped / 4 || longest_unmapped >= WORD_GLYPHS {
            self.streams.lose(Failure::no_text("a font does not say which characters its glyphs are"));
        }
        (lines, kind, self.streams.take_loss())
    }

    /// The images of a page. The first pass finds how fine they are.
    pub fn draw_page(&mut self, page: &Page) -> Result<Picture, Failure> {
        let content = self.page_content(page.raw());
        let mut pen = PageInterpreter::new(self);
        pen.run(&content, page.resources());
        let mut canvas = Ok(Canvas::new(page, pen.image_density)?);
        let mut pen = PageInterpreter { canvas: Some(&mut canvas), ..PageInterpreter::new(self) };
        pen.run(&content, page.resources());
        canvas.map(|canvas| canvas.picture)
    }

    fn page_content(&mut self, page: &Dict) -> Vec<u8> {
        let parts = match page.get::<Object>(b"Contents") {
            Some(Object::Array(parts)) => parts.iter::<Object>().map(Object::into_stream).collect(),
            Some(part) => vec![part.into_stream()],
            None if page.get_ref(b"Contents").is_some() => vec![None],
            None => Vec::new(),
        };
        let mut content = Vec::new();
        for part in parts {
            match part {
                Some(stream) => content.extend_from_slice(&self.streams.unpack(&stream)),
                None => self.streams.lose(Failure::damaged("its content is missing")),
            }
            content.push(b'\n');
        }
        content
    }
}

/// The part of the graphics state that places text.
#[derive(Clone, Copy)]
struct State {
    to_page: Matrix,
    font: Option<usize>,
    size: f32,
    char_spacing: f32,
    word_spacing: f32,
    stretch: f32,
    leading: f32,
}

/// Draws one page.
struct PageInterpreter<'r> {
    reader: &'r mut Reader,
    state: State,
    text_matrix: Matrix,
    line_matrix: Matrix,
    /// The forms being drawn, by the address of their dictionary.
    open_forms: Vec<*const u8>,
    mark_depth: usize,
    /// The depth of the marked content whose glyphs stand for other text, and that text until it is written.
    actual_text: Option<(usize, String)>,
    lines: Lines,
    /// The area that images cover, if there are any.
    image_area: Option<f32>,
    /// The pixels for each point in the finest of them.
    image_density: f32,
    /// Where they are drawn, until one fails.
    canvas: Option<&'r mut Result<Canvas, Failure>>,
    mapped: usize,
    unmapped: usize,
    unmapped_in_a_row: usize,
    longest_unmapped: usize,
}

impl<'r> PageInterpreter<'r> {
    fn new(reader: &'r mut Reader) -> Self {
        let to_page = Matrix::IDENTITY;
        Self {
            reader,
            state: State {
                to_page,
                font: None,
                size: 1.,
                char_spacing: 0.,
                word_spacing: 0.,
                stretch: 1.,
                leading: 0.,
            },
            text_matrix: Matrix::IDENTITY,
            line_matrix: Matrix::IDENTITY,
            open_forms: Vec::new(),
            mark_depth: 0,
            actual_text: None,
            lines: Lines::default(),
            image_area: None,
            image_density: 0.0,
            canvas: None,
            mapped: 0,
            unmapped: 0,
            unmapped_in_a_row: 0,
            longest_unmapped: 0,
        }
    }

    fn run(&mut self, content: &[u8], resources: &Resources) {
        let mut saved = Vec::new();
        let mut fonts_by_name = FxHashMap::<Vec<u8>, usize>::default();
        let mut instructions = UntypedIter::new(content);
        while let Some(instruction) = instructions.next() {
            let operand = |index: usize| instruction.operands().nth(index);
            match &**instruction.operator {
                b"q" => saved.push(self.state),
                b"Q" => self.state = saved.pop().unwrap_or(self.state),
                b"cm" => self.state.to_page = Matrix(numbers(&instruction)).then(self.state.to_page),
                b"BT" => self.start_line(Matrix::IDENTITY),
                b"Tm" => self.start_line(Matrix(numbers(&instruction))),
                operator @ (b"Td" | b"TD") => {
                    let [x, y] = numbers(&instruction);
                    if operator == b"TD" {
                        self.state.leading = -y;
                    }
                    self.start_line(self.line_matrix.moved(x, y));
                }
                b"Tc" => [self.state.char_spacing] = numbers(&instruction),
                b"Tw" => [self.state.word_spacing] = numbers(&instruction),
                b"TL" => [self.state.leading] = numbers(&instruction),
                b"Tz" => [self.state.stretch] = numbers(&instruction).map(|percent| percent / 100.0),
                b"Tf" => {
                    let Some(Object::Name(name)) = operand(0) else { continue };
                    [_, self.state.size] = numbers(&instruction);
                    self.state.font = fonts_by_name.get(&**name).copied().or_else(|| {
                        let font = self.reader.fonts.load(&resources.get_font(name)?, &mut self.reader.streams);
                        fonts_by_name.insert(name.to_vec(), font);
                        Some(font)
                    });
                }
                b"Tj" | b"TJ" => instruction.operands().for_each(|operand| self.show(operand)),
                operator @ (b"T*" | b"'" | b"\"") => {
                    if operator == b"\"" {
                        [self.state.word_spacing, self.state.char_spacing] = numbers(&instruction);
                    }
                    self.start_line(self.line_matrix.moved(0.0, -self.state.leading));
                    instruction.operands().last().into_iter().for_each(|operand| self.show(operand));
                }
                b"BMC" | b"BDC" => self.begin_mark(operand(1)),
                b"EMC" => {
                    self.actual_text.take_if(|(depth, _)| *depth == self.mark_depth);
                    self.mark_depth = self.mark_depth.saturating_sub(1);
                }
                b"BI" => {
                    if let Some(Object::Stream(image)) = operand(0) {
                        self.draw_image(image);
                    }
                }
                b"Do" => {
                    if let Some(Object::Name(name)) = operand(0)
                        && let Some(object) = resources.get_x_object(name)
                    {
                        self.draw_object(&object, resources);
                    }
                }
                _ => {}
            }
        }
    }

    fn start_line(&mut self, matrix: Matrix) {
        (self.line_matrix, self.text_matrix) = (matrix, matrix);
    }

    fn begin_mark(&mut self, properties: Option<&Object>) {
        self.mark_depth += 1;
        if let (None, Some(Object::Dict(properties))) = (&self.actual_text, properties) {
            let text = properties.get::<PdfString>(b"ActualText");
            self.actual_text = text.map(|text| (self.mark_depth, notes::text_string(text.as_bytes())));
        }
    }

    fn draw_image(&mut self, image: &Stream) {
        let [a, b, c, d, ..] = self.state.to_page.0;
        let (area, [width, height]) = ((a * d - b * c).abs(), canvas::size(image.dict()));
        *self.image_area.get_or_insert_default() += area;
        self.image_density = self.image_density.max((width as f32 * height as f32 / area).sqrt());
        if let Some(outcome) = self.canvas.as_deref_mut()
            && let Ok(canvas) = outcome
            && let Err(failure) = canvas.draw(image, self.state.to_page)
        {
            *outcome = Err(failure);
        }
    }

    fn draw_object(&mut self, object: &Stream, outer_resources: &Resources) {
        let dict = object.dict();
        if dict.get::<Name>(b"Subtype").as_deref() != Some(b"Form") {
            return self.draw_image(object);
        }
        if self.open_forms.len() == MAX_FORM_DEPTH || self.open_forms.contains(&dict.data().as_ptr()) {
            return self.reader.streams.lose(Failure::damaged("its forms nest without end"));
        }
        let outer = self.state;
        self.state.to_page = dict.get(b"Matrix").map_or(Matrix::IDENTITY, Matrix).then(outer.to_page);
        let resources = dict.get::<Dict>(b"Resources").map(Resources::new);
        let content = self.reader.streams.unpack(object);
        self.open_forms.push(dict.data().as_ptr());
        self.run(&content, resources.as_ref().unwrap_or(outer_resources));
        self.open_forms.pop();
        self.state = outer;
    }

    fn show(&mut self, operand: &Object) {
        match operand {
            Object::String(string) => self.show_string(string.as_bytes()),
            Object::Array(items) => self.show_spaced(items),
            _ => {}
        }
    }

    fn show_spaced(&mut self, items: &Array) {
        for item in items.iter::<Object>() {
            match item {
                Object::String(string) => self.show_string(string.as_bytes()),
                Object::Number(thousandths) => self.advance(-thousandths.as_f32() / 1000.0 * self.state.size),
                _ => {}
            }
        }
    }

    /// How the pen moves, in text space, for each unit that a glyph is wide.
    fn step(&self) -> [f32; 2] {
        let is_vertical = self.state.font.is_some_and(|font| self.reader.fonts[font].is_vertical());
        if is_vertical { [0.0, 1.0] } else { [self.state.stretch, 0.0] }
    }

    fn advance(&mut self, distance: f32) {
        let [x, y] = self.step();
        self.text_matrix = self.text_matrix.moved(x * distance, y * distance);
    }

    fn show_string(&mut self, mut codes: &[u8]) {
        let State { font, size, char_spacing, word_spacing, .. } = self.state;
        let Some(font) = font else {
            return self.reader.streams.lose(Failure::damaged("a font is missing"));
        };
        self.reader.glyphs += codes.len();
        if self.reader.glyphs > MAX_GLYPHS {
            return self.reader.streams.lose(Failure::too_large(format_args!("over {} MiB of text", MAX_GLYPHS >> 20)));
        }
        let to_page = self.text_matrix.then(self.state.to_page);
        let [step_x, step_y] = self.step();
        let font = &mut self.reader.fonts[font];
        // Vertical writing runs down the page, and a negative size turns the text round.
        let sign = if font.is_vertical() { -size.signum() } else { size.signum() };
        let [along_x, along_y] = to_page.vector(step_x * sign, step_y * sign);
        let scale = (along_x * along_x + along_y * along_y).sqrt();
        let direction = [along_x / scale, along_y / scale];
        let [x, y] = to_page.point(0.0, 0.0);
        let [up_x, up_y] = if font.is_vertical() { to_page.vector(size, 0.0) } else { to_page.vector(0.0, size) };
        let origin = x * direction[0] + y * direction[1];
        let mut place = GlyphPosition {
            direction,
            baseline: y * direction[0] - x * direction[1],
            size: (up_y * direction[0] - up_x * direction[1]).abs() * font.em(),
            start: origin,
            end: origin,
        };

        let mut distance = 0.0;
        while !codes.is_empty() {
            let is_word_space = codes[0] == b' ';
            let (glyph, length) = font.next_glyph(codes);
            codes = &codes[length..];
            place.start = origin + distance * sign * scale;
            distance += glyph.advance * size;
            place.end = origin + distance * sign * scale;
            distance += char_spacing + if is_word_space && length == 1 { word_spacing } else { 0.0 };
            match (&mut self.actual_text, &glyph.text) {
                (Some((_, text)), _) => self.lines.put(&std::mem::take(text), &place),
                (None, Some(text)) => {
                    (self.mapped, self.unmapped_in_a_row) = (self.mapped + 1, 0);
                    self.lines.put(text, &place);
                }
                (None, None) => {
                    (self.unmapped, self.unmapped_in_a_row) = (self.unmapped + 1, self.unmapped_in_a_row + 1);
                    self.longest_unmapped = self.longest_unmapped.max(self.unmapped_in_a_row);
                }
            }
        }
        self.advance(distance);
    }
}

/// The first operands. One that is missing or no number counts as 0.
fn numbers<const N: usize>(instruction: &Instruction) -> [f32; N] {
    let mut operands = instruction.operands();
    std::array::from_fn(|_| match operands.next() {
        Some(Object::Number(number)) => number.as_f32(),
        _ => 0.0,
    })
}
