package drop

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/pkg/sftp"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/crosswalk/crosswalk/internal/config"
)

// silence is how long a server may say nothing.
const silence = time.Minute

func overSFTP(c *config.FileSource, u *url.URL) (func(context.Context) (Folder, error), error) {
	address := net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), "22"))
	home, _ := os.UserHomeDir() // Without one there are no files to read.
	logins, err := loginsOf(c, u, filepath.Join(home, ".ssh"))
	if u.User.Username() == "" {
		err = errors.New("the url needs a user, as in sftp://edi@partner.example/in")
	}
	return func(ctx context.Context) (Folder, error) {
		client := &ssh.ClientConfig{User: u.User.Username(), Auth: logins}
		// A server shows one of its keys, and that need not be the kind which is on record.
		var refused error
		for _, kind := range []string{ssh.KeyAlgoED25519, ssh.KeyAlgoECDSA256, ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256, ssh.KeyAlgoECDSA521, ssh.KeyAlgoECDSA384} {
			trusted := false
			client.HostKeyAlgorithms, client.HostKeyCallback = []string{kind}, func(host string, remote net.Addr, key ssh.PublicKey) error {
				err := checkHost(string(c.HostKey), filepath.Join(home, ".ssh", "known_hosts"), host, remote, key)
				refused, trusted = cmp.Or(refused, err), err == nil
				return err
			}
			folder, err := dial(ctx, address, client)
			if _, unreached := errors.AsType[*net.OpError](err); trusted || unreached && refused == nil {
				return folder, err
			}
		}
		return nil, cmp.Or(refused, errors.New("the server has no host key of a kind that is known"))
	}, err
}

func loginsOf(c *config.FileSource, u *url.URL, folder string) ([]ssh.AuthMethod, error) {
	own, keyErr := c.Key.Reveal()
	password, err := c.Password.Reveal()
	if err := errors.Join(keyErr, err); err != nil {
		return nil, err
	}
	inURL, _ := u.User.Password()
	password = cmp.Or(password, inURL)
	paths := []string{own}
	if own == "" {
		paths = []string{filepath.Join(folder, "id_ed25519"), filepath.Join(folder, "id_ecdsa"), filepath.Join(folder, "id_rsa")}
	}
	var keys []ssh.Signer
	for _, path := range paths {
		raw, _ := os.ReadFile(path) //nolint:gosec // The path is from the configuration. What cannot be read is no key.
		key, err := ssh.ParsePrivateKey(raw)
		if _, locked := errors.AsType[*ssh.PassphraseMissingError](err); locked {
			key, err = ssh.ParsePrivateKeyWithPassphrase(raw, []byte(password))
		}
		if err == nil {
			keys = append(keys, key)
		} else if own != "" {
			return nil, fmt.Errorf("key names no file with a private key that can be read: %w", err)
		}
	}
	if password == "" {
		return []ssh.AuthMethod{ssh.PublicKeys(keys...)}, nil
	}
	answer := func(_, _ string, questions []string, _ []bool) ([]string, error) {
		return slices.Repeat([]string{password}, len(questions)), nil
	}
	if own != "" {
		return []ssh.AuthMethod{ssh.PublicKeys(keys...), ssh.Password(password)}, nil
	}
	return []ssh.AuthMethod{ssh.Password(password), ssh.KeyboardInteractive(answer)}, nil
}

// checkHost goes by the key of the configuration or else by the user's file. Without either, nobody is trusted.
func checkHost(pinned, file, host string, remote net.Addr, key ssh.PublicKey) error {
	fingerprint, public := ssh.FingerprintSHA256(key), strings.Fields(string(ssh.MarshalAuthorizedKey(key)))[1]
	if pinned != "" {
		if words := strings.Fields(pinned); slices.Contains(words, fingerprint) || slices.Contains(words, public) {
			return nil
		}
		return fmt.Errorf("the server's host key has changed: it is %s, and not the one in host_key", fingerprint)
	}
	check, err := knownhosts.New(file)
	if err == nil {
		err = check(host, remote, key)
	}
	if other, ok := errors.AsType[*knownhosts.KeyError](err); ok && len(other.Want) > 0 {
		return fmt.Errorf("the server's host key has changed: it is %s, and not the one in known_hosts", fingerprint)
	}
	if err != nil {
		return fmt.Errorf("the server's host key is not known; if its owner confirms it, write host_key: %s", fingerprint)
	}
	return nil
}

// patient is a connection that gives up on a silent server.
type patient struct{ net.Conn }

func (p patient) Write(b []byte) (int, error) {
	// Each request has an answer.
	_ = p.SetDeadline(time.Now().Add(silence)) // Writing meets the same error.
	return p.Conn.Write(b)
}

func (p patient) Read(b []byte) (int, error) {
	n, err := p.Conn.Read(b)
	if n > 0 {
		_ = p.SetDeadline(time.Now().Add(time.Hour)) // The next read meets the same error.
	}
	return n, err
}

type remote struct {
	*sftp.Client
	conn *ssh.Client
}

func dial(ctx context.Context, address string, config *ssh.ClientConfig) (Folder, error) {
	raw, err := (&net.Dialer{Timeout: silence}).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { _ = raw.Close() })
	shaken, channels, requests, err := ssh.NewClientConn(patient{raw}, address, config)
	if err != nil {
		return nil, err
	}
	conn := ssh.NewClient(shaken, channels, requests)
	client, err := sftp.NewClient(conn)
	if err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return remote{client, conn}, nil
}

func (r remote) List(ctx context.Context, folder string) ([]File, error) {
	infos, err := r.ReadDirContext(ctx, folder)
	return filesOf(infos), err
}

func (r remote) Open(_ context.Context, path string) (io.ReadCloser, error) {
	return r.Client.Open(path)
}

func (r remote) Move(_ context.Context, from, to string) error {
	return cmp.Or(r.MkdirAll(path.Dir(to)), r.Rename(from, to))
}

func (r remote) Close() error { return r.conn.Close() }
