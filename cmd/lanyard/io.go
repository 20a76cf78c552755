package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/lanyard-sso/lanyard/internal/atomicfile"
	"github.com/lanyard-sso/lanyard/internal/textfile"
)

// openInput opens a file, or standard input for "-".
func openInput(path string) (*os.File, error) {
	if path == "-" {
		return os.Stdin, nil
	}
	return os.Open(path)
}

func inputName(path string) string {
	if path == "-" {
		return "standard input"
	}
	return path
}

func readInput(path string, limit int64) (data []byte, err error) {
	in, err := openInput(path)
	if err != nil {
		return nil, err
	}
	if in != os.Stdin {
		defer in.Close()
	}
	info, err := in.Stat()
	if err == nil && info.Size() <= limit {
		data, err = io.ReadAll(io.LimitReader(in, limit+1))
	}
	if err == nil && max(info.Size(), int64(len(data))) > limit {
		return nil, fmt.Errorf("%s is larger than %d MiB", inputName(path), limit>>20)
	}
	return data, err
}

func readText(path string, limit int64) (string, error) {
	data, err := readInput(path, limit)
	return textfile.Decode(data), err
}

// streamOutput makes a new file that only its owner can read, whole or not at all.
func streamOutput(path string, write func(io.Writer) error) error {
	err := atomicfile.Stream(path, 0o600, write)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s exists already: choose another name", path)
	}
	return err
}

func writeOutput(path string, data []byte) error {
	return streamOutput(path, func(out io.Writer) error {
		_, err := out.Write(data)
		return err
	})
}
