package source_test

import (
	"database/sql"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/crosswalk/crosswalk/internal/pg/pgserver"
	"github.com/crosswalk/crosswalk/internal/testkit/pgtest"
	"github.com/crosswalk/crosswalk/internal/testkit/process"
)

func (s *site) data(id string) string {
	return s.Texts(`select data::text from crosswalk.bodies where envelope -> 'Id' -> 0 ->> 'EntityID' = $1 order by id desc`, id)[0]
}

func TestRowsOfPostgreSQLArriveAsTheyAreMeant(t *testing.T) {
	t.Parallel()
	url := server.Encoded(t, "LATIN1")
	db := pgtest.Connect(t, url)
	change := func(sql string) {
		_, err := db.Exec(t.Context(), sql)
		require.NoError(t, err)
	}
	change(`
		create table things (id integer, name text, at timestamptz, n numeric, b bytea, j jsonb, wall timestamp, list integer[], f float8);
		insert into things values (1, E'M\374ller', '2026-05-01 10:00:00.123456+02', 12345678901234567890.1234500, '\x00ff', '{"a": [1.10]}',
			'2026-05-01 10:00', '{1,2}', 0.1), (2, 'b', '2026-05-01 09:00Z', null, null, null, null, null, 'NaN')`)
	s := newSite(t, "mapping: m\nwatermark: .at\nsql: {url: '"+url+"', query: 'select * from things where at >= :since;'}")
	require.Equal(t, 2, s.good())
	//nolint:testifylint // JSONEq would round the numbers.
	require.Equal(t, `{"b":"\\x00ff","f":0.1,"j":{"a":[1.10]},"list":[1,2],"n":12345678901234567890.1234500,"name":"Müller",`+
		`"wall":"2026-05-01T10:00:00"}`, s.data("1"))

	change(`insert into things (id, name, at) values (3, 'late', '2026-05-01 08:50Z'), (4, 'too late', '2026-05-01 08:40Z')`)
	run := s.run()
	require.Equal(t, []int{2, 1}, []int{run.Records, run.Messages})

	change(`alter table things rename id to key`)
	require.Contains(t, s.run().Problem, "no longer has the column id")
	change(`alter table things rename key to id; alter table things rename at to changed`)
	require.Contains(t, s.run().Problem, `column "at" does not exist`)

	change(`create function wipe() returns integer language sql as 'delete from things returning 1'`)
	require.Contains(t, newSite(t, "mapping: m\nsql: {url: '"+url+"', query: 'select wipe() as id'}").run().Problem, "read-only")
}

func startMariaDB(t *testing.T) (address string, db *sql.DB) {
	t.Helper()
	program, folder := process.Installed(t, "mariadbd"), t.TempDir()
	me, err := user.Current()
	require.NoError(t, err)
	common := []string{"--no-defaults", "--datadir=" + folder, "--user=" + me.Username, "--innodb-log-file-size=4M"}
	out, err := exec.CommandContext(t.Context(), process.Installed(t, "mariadb-install-db"), append(common, "--skip-test-db")...).CombinedOutput()
	require.NoError(t, err, "%s", out)
	port, err := pgserver.FreePort(t.Context())
	require.NoError(t, err)
	server, err := process.Launch("ready for connections", nil, program, append(common,
		fmt.Sprint("--port=", port), "--bind-address=127.0.0.1", "--socket=s", "--skip-grant-tables", "--default-time-zone=+02:00", "--sql-mode=")...)
	require.NoError(t, err)
	t.Cleanup(func() { server.Stop(os.Kill) })
	address = fmt.Sprint("127.0.0.1:", port)
	db, err = sql.Open("mysql", "root@tcp("+address+")/?multiStatements=true")
	require.NoError(t, err)
	t.Cleanup(func() { _ = db.Close() })
	return address, db
}

func TestRowsOfMariaDBArriveAsTheyAreMeant(t *testing.T) {
	t.Parallel()
	address, db := startMariaDB(t)
	change := func(sql string) {
		_, err := db.ExecContext(t.Context(), sql)
		require.NoError(t, err)
	}
	change(`
		create database erp;
		create table erp.things (id integer, name varchar(20) character set latin1, at timestamp null, stamp timestamp(6) null, wall datetime,
			n decimal(30,8) zerofill, big bigint unsigned, flag tinyint(1), b binary(2), bits bit(10), zero date, old date, t time, y year,
			e enum('a'), exact varchar(5) character set utf8mb4 collate utf8mb4_bin, f float, j json);
		insert into erp.things values (1, 'Müller €', '2026-05-01 10:00', '2026-05-01 10:00:00.5', '2026-05-01 10:00', 12345678901234567890.5,
			18446744073709551615, 4, x'00ff', b'1000000001', '0000-00-00', '0001-01-01', '-838:59:59', 2026, 'a', '😀', 0.1, '{"a": 1.10}');
		insert into erp.things (id, at, zero) values (2, '2026-05-01 10:00', '2026-00-10')`)
	s := newSite(t, "mapping: m\nwatermark: .at\nsql: {url: 'mysql://root@"+address+"/erp', query: 'select * from things where at >= :since'}")
	require.Equal(t, 1, s.run().Refused)
	//nolint:testifylint // JSONEq would round the numbers.
	require.Equal(t, `{"b":"\\x00ff","big":18446744073709551615,"bits":513,"e":"a","exact":"😀","f":0.1,"flag":4,"j":"{\"a\": 1.10}",`+
		`"n":12345678901234567890.50000000,"name":"Müller €","old":"0001-01-01","stamp":"2026-05-01T08:00:00.500000Z","t":"-838:59:59",`+
		`"wall":"2026-05-01T10:00:00","y":2026,"zero":null}`, s.data("1"))
	require.Contains(t, s.Texts(`select note from crosswalk.items`)[0], "the column zero holds 2026-00-10, which is no date")

	change(`delete from erp.things where id = 2; insert into erp.things (id, name, at) values (3, 'late', '2026-05-01 09:50'), (4, 'x', '2026-05-01 09:40')`)
	run := s.run()
	require.Equal(t, []int{2, 1}, []int{run.Records, run.Messages})
	require.Contains(t, newSite(t, "mapping: m\nsql: {url: 'mysql://root@"+address+"/erp', query: 'delete from things returning id'}").run().Problem,
		"READ ONLY")
}
