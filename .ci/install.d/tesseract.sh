# shellcheck shell=bash
# OCR, in English and Korean.
debian tesseract-ocr tesseract-ocr-eng tesseract-ocr-kor
