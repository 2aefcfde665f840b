package image

import (
	"archive/tar"
	"archive/zip"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"

	"github.com/twine/twine/structs"
)

// artifactFile is the one entry of an artifact's tree: a file, or a directory.
const artifactFile = "content"

func artifactName(artifact structs.Artifact) string {
	if artifact.Unpack {
		return hexOf(artifact.Checksum) + ".unpacked"
	}
	return hexOf(artifact.Checksum) + ".file"
}

// FindArtifact returns the path of an artifact's file or directory, if it is here.
func (s *Store) FindArtifact(artifact structs.Artifact) (string, bool) {
	_, found := s.use(artifactName(artifact))
	return filepath.Join(s.treePath(artifactName(artifact)), artifactFile), found
}

// Download makes sure that FindArtifact has the artifact. No error has its URL, which may hold a secret.
func (s *Store) Download(ctx context.Context, artifact structs.Artifact, progress *Progress) error {
	if _, found := s.FindArtifact(artifact); found {
		return nil
	}

	name := artifactName(artifact)
	defer s.hold(name)()
	err := s.withRoom(func() error {
		if err := s.ensure(ctx, name, func(dir string) error { return s.fetchArtifact(ctx, artifact, dir, progress) }); err != nil {
			return err
		}
		return s.writeRecord(name, record{Digest: artifact.Checksum, Trees: []string{name}})
	})
	if err != nil {
		return fmt.Errorf("artifact %s: %w", artifact.Name, err)
	}
	return nil
}

func (s *Store) fetchArtifact(ctx context.Context, artifact structs.Artifact, dir string, progress *Progress) error {
	content := filepath.Join(dir, artifactFile)
	file, err := os.OpenFile(content, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o755)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()

	hash := sha256.New()
	size, err := s.get(ctx, artifact.URL, io.MultiWriter(file, hash), progress)
	if err != nil {
		return err
	}
	if got := fmt.Sprintf("sha256:%x", hash.Sum(nil)); got != artifact.Checksum {
		return fmt.Errorf("the download has the checksum %s, not the job's", got)
	}
	if !artifact.Unpack {
		return nil
	}

	if err := errors.Join(os.Remove(content), os.Mkdir(content, 0o755)); err != nil {
		return err
	}
	if err := unpackArchive(io.NewSectionReader(file, 0, size), content, &allowance{options: &s.options}); err != nil {
		return fmt.Errorf("it has the right checksum, but cannot be unpacked as zip, tar, tar.gz or tar.zst: %w", err)
	}
	return nil
}

func (s *Store) get(ctx context.Context, address string, into io.Writer, progress *Progress) (int64, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return 0, errors.New("its url is not valid")
	}
	response, err := (&http.Client{Transport: guard{store: s, anyScheme: true}}).Do(request)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return 0, fmt.Errorf("%s cannot be reached: %w", request.URL.Host, failed.Err)
	} else if err != nil {
		return 0, err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return 0, fmt.Errorf("%s answered %d %s", request.URL.Host, response.StatusCode, http.StatusText(response.StatusCode))
	}

	progress.restart(response.ContentLength)
	limit := int64(s.options.MaxSize)
	size, err := io.Copy(into, counted{ctx: ctx, source: io.LimitReader(response.Body, limit+1), progress: progress})
	if size > limit {
		err = fmt.Errorf("it is larger than %s, the agent's -image-max-size", s.options.MaxSize)
	}
	return size, err
}

func unpackArchive(file *io.SectionReader, dir string, left *allowance) error {
	start := make([]byte, 4)
	if _, _ = file.ReadAt(start, 0); string(start) == "PK\x03\x04" {
		zipped, err := zip.NewReader(file, file.Size())
		if err != nil {
			return err
		}
		return unpack(zipEntries(zipped), dir, false, left)
	}

	plain, err := decompress(file)
	if err != nil {
		return err
	}
	defer func() { _ = plain.Close() }()
	return unpack(tarEntries(plain), dir, false, left)
}

func zipEntries(zipped *zip.Reader) entries {
	return func(add func(*tar.Header, io.Reader) error) error {
		for _, file := range zipped.File {
			content, err := file.Open()
			if err != nil {
				return err
			}
			if err := errors.Join(addZipped(file, content, add), content.Close()); err != nil {
				return err
			}
		}
		return nil
	}
}

func addZipped(file *zip.File, content io.Reader, add func(*tar.Header, io.Reader) error) (err error) {
	const maxLinkBytes = 4096
	var link []byte
	if file.Mode()&fs.ModeSymlink != 0 {
		if link, err = io.ReadAll(io.LimitReader(content, maxLinkBytes)); err != nil {
			return err
		}
	}

	header, err := tar.FileInfoHeader(file.FileInfo(), string(link))
	if err != nil {
		return err
	}
	header.Name = file.Name
	return add(header, content)
}
