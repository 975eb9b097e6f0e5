/// Writes a small PDF. Its font is `/F`, and its other objects are numbered from 3.
pub struct Builder {
    font: String,
    pub objects: Vec<Vec<u8>>,
    pages: Vec<String>,
    trailer: String,
}

impl Builder {
    pub fn new(font: &str) -> Self {
        Self { font: font.into(), objects: Vec::new(), pages: Vec::new(), trailer: String::new() }
    }

    pub fn stream(mut self, entries: &str, data: impl AsRef<[u8]>) -> Self {
        let head = format!("<<{entries}/Length {}>>stream\n", data.as_ref().len());
        self.objects.push([head.as_bytes(), data.as_ref(), b"\nendstream"].concat());
        self
    }

    /// Makes the last stream a page.
    pub fn make_page(mut self, entries: &str) -> Self {
        self.pages.push(format!("<</Type/Page/Parent 2 0 R/Contents {} 0 R{entries}>>", self.objects.len() + 2));
        self
    }

    pub fn page(self, text_operators: &str) -> Self {
        self.stream("", format!("BT /F 10 Tf 50 700 Td {text_operators} ET")).make_page("")
    }

    pub fn trailer(mut self, entries: &str) -> Self {
        self.trailer = entries.into();
        self
    }

    pub fn bytes(self) -> Vec<u8> {
        let first_page = self.objects.len() + 3;
        let kids: String = (0..self.pages.len()).map(|index| format!("{} 0 R ", first_page + index)).collect();
        let resources = format!("<</Font<</F<</Type/Font{}>>>>/XObject<</X 3 0 R>>>>", self.font);
        let tree = format!("<</Type/Pages/Kids[{kids}]/MediaBox[0 0 612 792]/Resources{resources}>>");
        let head = [b"<</Type/Catalog/Pages 2 0 R>>".to_vec(), tree.into_bytes()];
        let mut file = b"%PDF-1.7\n".to_vec();
        let mut offsets = Vec::new();
        for object in head.into_iter().chain(self.objects).chain(self.pages.into_iter().map(String::into_bytes)) {
            offsets.push(format!("{:010} 00000 n \n", file.len()));
            file.extend([format!("{} 0 obj\n", offsets.len()).as_bytes(), &object, b"\nendobj\n"].concat());
        }
        let (size, start) = (offsets.len() + 1, file.len());
        file.extend(format!("xref\n0 {size}\n0000000000 65535 f \n{}", offsets.concat()).bytes());
        file.extend(
            format!("trailer\n<</Size {size}/Root 1 0 R{}>>\nstartxref\n{start}\n%%EOF\n", self.trailer).bytes(),
        );
        file
    }
}
