package textfile

// maxBytes is far above a bundle of all public CAs, about 200 KB.
const maxBytes = 4 << 20
