// Package archive packs files as tar, as zip or as a container image. The same
// files and time always give the same bytes. It imports nothing of Slipway.
package archive

import (
	"archive/tar"
	"archive/zip"
	"compress/gzip"
	"errors"
	"io"
	"io/fs"
	"path"
	"time"
)

// A File is a regular file or a folder: krew refuses an archive that holds a link.
type File struct {
	Name string
	Mode fs.FileMode
	Data []byte
	// Owner is the ID of its user and its group.
	Owner int
}

// TarGz writes a compressed tar archive.
func TarGz(w io.Writer, files []File, modified time.Time) error {
	compressed := gzip.NewWriter(w)
	return errors.Join(writeTar(compressed, files, modified), compressed.Close())
}

func writeTar(w io.Writer, files []File, modified time.Time) error {
	archive := tar.NewWriter(w)
	written := map[string]bool{".": true}
	var write func(File) error
	write = func(f File) error {
		if written[f.Name] {
			return nil
		}
		written[f.Name] = true
		header := &tar.Header{Name: f.Name, Mode: int64(f.Mode.Perm()), Size: int64(len(f.Data)), ModTime: modified, Uid: f.Owner, Gid: f.Owner}
		if f.Mode.IsDir() {
			header.Typeflag, header.Name = tar.TypeDir, f.Name+"/"
		}
		if f.Mode&fs.ModeSticky != 0 {
			header.Mode |= 0o1000
		}
		// krew does not make a folder that has no entry of its own.
		if err := errors.Join(write(File{Name: path.Dir(f.Name), Mode: fs.ModeDir | 0o755}), archive.WriteHeader(header)); err != nil {
			return err
		}
		_, err := archive.Write(f.Data)
		return err
	}
	for _, f := range files {
		if err := write(f); err != nil {
			return err
		}
	}
	return archive.Close()
}

// Zip writes a zip archive.
func Zip(w io.Writer, files []File, modified time.Time) error {
	archive := zip.NewWriter(w)
	for _, f := range files {
		header := &zip.FileHeader{Name: f.Name, Method: zip.Deflate, Modified: modified}
		header.SetMode(f.Mode)
		file, err := archive.CreateHeader(header)
		if err != nil {
			return err
		}
		if _, err := file.Write(f.Data); err != nil {
			return err
		}
	}
	return archive.Close()
}
