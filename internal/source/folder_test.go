package source_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/crosswalk/crosswalk/internal/pg/pgserver"
	"github.com/crosswalk/crosswalk/internal/source"
	"github.com/crosswalk/crosswalk/internal/testkit/process"
)

func write(t *testing.T, path, content string) {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
}

func gzipped(content string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = io.WriteString(w, content) // A buffer takes all.
	_ = w.Close()
	return packed.String()
}

// readsFolder is what each kind of folder does, whose files are also in a local one.
func readsFolder(t *testing.T, folder, settings string) {
	t.Helper()
	write(t, folder+"/2.csv", "id,name\n1,second\n")
	write(t, folder+"/1.CSV", "id,name\n1,first\n2,b\n")
	write(t, folder+"/3.csv.part", "id,name\n9,unfinished\n")
	s := newSite(t, "mapping: csv\nfiles: {settle: 10ms, move_to: done, "+settings+"}")
	require.Equal(t, 3, s.good())
	require.Equal(t, []string{"1:second", "2:b"}, s.names())
	require.FileExists(t, folder+"/done/1.CSV")
	require.NoFileExists(t, folder+"/2.csv")

	whole := gzipped("id,name\n3,c\n4,d\n")
	write(t, folder+"/1.CSV", "id,name\n1,first\n2,b\n")
	write(t, folder+"/4.csv.gz", whole[:len(whole)-9])
	write(t, folder+"/5.csv", "id,name\n3,after\n")
	require.Contains(t, s.run().Problem, "half-written or damaged, and those after it wait: 4.csv.gz")
	require.Equal(t, []string{"1:second", "2:b"}, s.names(), "a content is read once")
	write(t, folder+"/4.csv.gz", whole)
	s.good()
	require.Equal(t, []string{"1:second", "2:b", "3:after", "4:d"}, s.names())
	moved, err := os.ReadDir(folder + "/done")
	require.NoError(t, err)
	require.Len(t, moved, 5)
}

func TestAFolderIsReadInOrderAndOnce(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	readsFolder(t, folder, "url: '"+folder+"/*.csv*'")
}

func TestAFileThatIsStillGrowingWaitsWithThoseAfterIt(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	write(t, folder+"/2.csv", "id,name\n2,b\n")
	write(t, folder+"/1.csv", "id,name\n1,")
	s := newSite(t, "mapping: csv\nfiles: {settle: 1s, url: '"+folder+"/'}")
	ran, name := make(chan *source.Run), ""
	go func() { ran <- s.try(t.Context(), source.Wish{}) }()
	for run := (*source.Run)(nil); run == nil; {
		select {
		case run = <-ran:
			require.Zero(t, run.Records)
		case <-time.After(10 * time.Millisecond):
			name += "a"
			write(t, folder+"/1.csv", "id,name\n1,"+name)
		}
	}
	s.good()
	require.Equal(t, []string{"1:" + name, "2:b"}, s.names())
	require.Zero(t, s.run().Files)
}

func TestEachFileCanBeACompleteExport(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	s := newSite(t, "mapping: csv\ncomplete: {missing: delete, max_missing: 1}\nfiles: {settle: 10ms, url: '"+folder+"/'}")
	for day, rows := range []string{"1,a\n2,b\n3,c\n", "1,a\n3,d\n", "1,a\n2,b\n3,c\n"} {
		write(t, fmt.Sprintf("%s/%d.csv", folder, day), "id,name\n"+rows)
		s.good()
		require.Equal(t, strings.Fields(strings.ReplaceAll(rows, ",", ":")), s.names())
	}
	write(t, folder+"/9.csv", "id,name\n1,a\n")
	require.Contains(t, s.run().Problem, "lacks 2 of 3 records")
	require.Len(t, s.names(), 3)
}

func TestFilesWithNoMappingMayBeEDIFACT(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	write(t, folder+"/a.edi", "UNB+UNOC:3+SENDER+US+260501:1000+1'UNH+1+ORDERS:D:96A:UN'BGM+220+7'UNT+3+1'UNZ+1+1'")
	write(t, folder+"/b.edi", "UNB+UNOC:3+SENDER+US+260501:1000+2'UNH+1+ORDERS:D:96A:UN'BGM+2")
	run := newSite(t, "files: {settle: 10ms, url: '"+folder+"/*.edi'}").run()
	require.Equal(t, 1, run.Messages)
	require.Contains(t, run.Problem, "b.edi")
}

func TestAFolderIsReadOverSFTPFromAKnownHostOnly(t *testing.T) {
	t.Parallel()
	program, keys, folder := process.Installed(t, "sshd"), t.TempDir(), t.TempDir()
	public := map[string]string{}
	for name, kind := range map[string]string{"host": "ecdsa", "other": "ed25519", "user": "ed25519"} {
		require.NoError(t, exec.CommandContext(t.Context(), "ssh-keygen", "-q", "-t", kind, "-N", "", "-f", keys+"/"+name).Run())
		raw, err := os.ReadFile(keys + "/" + name + ".pub")
		require.NoError(t, err)
		public[name] = strings.TrimSpace(string(raw))
	}
	port, err := pgserver.FreePort(t.Context())
	require.NoError(t, err)
	me, err := user.Current()
	require.NoError(t, err)
	_ = os.MkdirAll("/run/sshd", 0o750) // Only root needs it, and may make it.
	write(t, keys+"/config", fmt.Sprintf("ListenAddress 127.0.0.1:%d\nHostKey %[2]s/other\nHostKey %[2]s/host\nAuthorizedKeysFile %[2]s/user.pub\n"+
		"StrictModes no\nPidFile none\nUsePAM no\nSubsystem sftp internal-sftp\n", port, keys))
	server, err := process.Launch("Server listening", nil, program, "-D", "-e", "-f", keys+"/config")
	require.NoError(t, err)
	t.Cleanup(func() { server.Stop(os.Kill) })

	address := fmt.Sprintf("url: 'sftp://%s@127.0.0.1:%d%s/*.csv*', key: %s/user", me.Username, port, folder, keys)
	require.Contains(t, newSite(t, "mapping: csv\nfiles: {"+address+"}").run().Problem, "host key is not known")
	require.Contains(t, newSite(t, "mapping: csv\nfiles: {"+address+", host_key: '"+public["user"]+"'}").run().Problem, "host key has changed")
	readsFolder(t, folder, address+", host_key: '"+public["host"]+"'")
}

func TestAFolderIsReadFromS3(t *testing.T) {
	t.Parallel()
	program, root := process.Installed(t, "rclone"), t.TempDir()
	require.NoError(t, os.MkdirAll(root+"/bucket/in", 0o700))
	port, err := pgserver.FreePort(t.Context())
	require.NoError(t, err)
	address := fmt.Sprint("127.0.0.1:", port)
	server, err := process.Launch("Starting s3 server", nil, program,
		"serve", "s3", "--config=", "--auth-key=the-id,the-secret", "--dir-cache-time=0", "--addr="+address, root)
	require.NoError(t, err)
	t.Cleanup(func() { server.Stop(os.Kill) })
	readsFolder(t, root+"/bucket/in",
		"url: 's3://bucket/in/*.csv*', endpoint: 'http://"+address+"', region: us-east-1, access_key: the-id, secret_key: the-secret")
}
