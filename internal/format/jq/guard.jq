# These stand before every program, in the place of jq's operators and of those functions that can make much out of
# little, calculate in floats, or differ from jq 1.7. Any other function has its input and result counted by guard.go.

def _guard_add(l; r): r as $r | l as $l |
  if _numbers($l; $r) then _calculate($__run; "+"; $l; $r) else $l + $r | _copied($__run) | _inherits($__run; $l; $r) end;
def _guard_subtract(l; r): r as $r | l as $l |
  if _numbers($l; $r) then _calculate($__run; "-"; $l; $r) else _pairs($__run; $l; $r) | $l - $r | _copied($__run) end;
def _guard_multiply(l; r): r as $r | l as $l |
  if _numbers($l; $r) then _calculate($__run; "*"; $l; $r) else _product($__run; $l; $r) | $l * $r | _inherits($__run; $l; $r) end;
def _guard_divide(l; r): r as $r | l as $l |
  if _numbers($l; $r) then _calculate($__run; "/"; $l; $r) else $l | _pieces($__run; $r) | . / $r end;
def _guard_remainder(l; r): r as $r | l as $l | if _numbers($l; $r) then _calculate($__run; "%"; $l; $r) else $l % $r end;
def _guard_compare(l; r): r as $r | l as $l | _compare($__run; $l; $r);

def _guard_paths(at): _reaches($__run; [path(at)]);
def _guard_copy(f): . as $from | f | _inherits($__run; $from);
def _guard_assign(at; v): _guard_paths(at) | _guard_copy(at = v);
# When f is empty, jq deletes, and goes over the whole value to do so.
def _guard_modify(at; f): _fits($__run) | _guard_paths(at) | _guard_copy(at |= f);
def _guard_update(at; f): _guard_paths(at) | _guard_copy(at |= f);
def _guard_add_to(at; v): v as $v | _guard_update(at; _guard_add(.; $v));
def _guard_subtract_from(at; v): v as $v | _guard_update(at; _guard_subtract(.; $v));
def _guard_multiply_by(at; v): v as $v | _guard_update(at; _guard_multiply(.; $v));
def _guard_divide_by(at; v): v as $v | _guard_update(at; _guard_divide(.; $v));
def _guard_remainder_of(at; v): v as $v | _guard_update(at; _guard_remainder(.; $v));
def _guard_default(at; v): _guard_paths(at) | _guard_copy(at //= v);

# A function cannot call the one whose name it takes, so each is first given another.
def _jq_setpath(p; v): setpath(p; v);
def setpath($p; v): _reaches($__run; [$p]) | _jq_setpath($p; v);
def _jq_pick(at): pick(at);
def pick(at): _guard_paths(at) | . as $from | _jq_pick(at) | _picked($__run; $from);
def _jq_scale(places): scale(places);
def scale($places): _jq_scale($places) | _copied($__run);
def _jq_del(at): del(at);
def del(at): _fits($__run) | _guard_copy(_jq_del(at)) | _made($__run);

def _guard_round($how; otherwise): if _numbers(.; .) then _calculate($__run; $how; .) else otherwise end;
def _jq_floor: floor;  def floor: _guard_round("floor"; _jq_floor);
def _jq_ceil: ceil;    def ceil: _guard_round("ceil"; _jq_ceil);
def _jq_round: round;  def round: _guard_round("round"; _jq_round);
def _jq_trunc: trunc;  def trunc: _guard_round("trunc"; _jq_trunc);
def _jq_rint: rint;    def rint: _guard_round("rint"; _jq_rint);
def _jq_fabs: fabs;    def fabs: _guard_round("fabs"; _jq_fabs);
def nearbyint: rint;
def modf: trunc as $whole | [_guard_subtract(.; $whole), $whole];
def _jq_fmod(l; r): fmod(l; r);
def fmod(l; r): r as $r | l as $l | if _numbers($l; $r) then _calculate($__run; "fmod"; $l; $r) else _jq_fmod($l; $r) end;
def _jq_pow(l; r): pow(l; r);
def pow(l; r): r as $r | l as $l |
  if _numbers($l; $r) and ($r | floor) == $r then _calculate($__run; "pow"; $l; $r) else _jq_pow($l; $r) end;
def exp10: pow(10; .);
def fmin(l; r): r as $r | l as $l | if _compare($__run; $l; $r) < 0 then $l else $r end;
def fmax(l; r): r as $r | l as $l | if _compare($__run; $l; $r) > 0 then $l else $r end;
def fdim(l; r): fmax(_guard_subtract(l; r); 0);
def fma(a; b; c): _guard_add(_guard_multiply(a; b); c);
def _jq_add: add;
def add: _total($__run) as $sum | if $sum == null then _fits($__run) | _jq_add | _made($__run) else $sum end;
def add(f): [f] | add;
def tonumber: _tonumber($__run);
def _jq_range(from; to; by): range(from; to; by);
def range($from; $to; $by):
  if _numbers($from; $by) and [$from, $by | floor] != [$from, $by]
  then $from | while(_compare($__run; .; $to) * $by < 0; _guard_add(.; $by))
  else _jq_range($from; $to; $by) end | _round($__run);
def range($from; $to): range($from; $to; 1);
def range($to): _jq_range(0; $to; 1) | _round($__run);

def _guard_ranks(f): map([f]) | _ranks($__run);
def sort_by(f): _sort_by(_guard_ranks(f));
def group_by(f): _group_by(_guard_ranks(f));
def unique_by(f): _unique_by(_guard_ranks(f));
def min_by(f): _min_by(_guard_ranks(f));
def max_by(f): _max_by(_guard_ranks(f));
def sort: _sort_by(_ranks($__run));
def unique: _unique_by(_ranks($__run));
def min: _min_by(_ranks($__run));
def max: _max_by(_ranks($__run));

# Strings with \(…) and formats such as @csv call these by name.
def _guard_text(f): _fits($__run) | f | _copied($__run);
def _jq_tostring: tostring;  def tostring: _guard_text(_jq_tostring);
def _jq_tojson: tojson;      def tojson: _guard_text(_jq_tojson);
def _jq_html: @html;         def _tohtml: _guard_text(_jq_html);
def _jq_uri: @uri;           def _touri: _guard_text(_jq_uri);
def _jq_urid: @urid;         def _tourid: _guard_text(_jq_urid);
def _jq_csv: @csv;           def _tocsv: _guard_text(_jq_csv);
def _jq_tsv: @tsv;           def _totsv: _guard_text(_jq_tsv);
def _jq_sh: @sh;             def _tosh: _guard_text(_jq_sh);
def _jq_base64: @base64;     def _tobase64: _guard_text(_jq_base64);
def _jq_base64d: @base64d;   def _tobase64d: _guard_text(_jq_base64d) | _text;
def _jq_join(s): join(s);
def join($s): _spend($__run; length * ($s | length)) | _guard_text(_jq_join($s));

def _jq_split(s): split(s);
def split($s): _pieces($__run; $s) | if . == "" then [] else _jq_split($s) end;
def _jq_explode: explode;
def explode: _pieces($__run; "") | _jq_explode;
def _jq_fromjson: fromjson;
def fromjson: _pieces($__run; ",") | _jq_fromjson | _made($__run);
def _jq_transpose: transpose;
def transpose: _spend($__run; 16 * length * (map(length) | max // 0)) | _jq_transpose;
def _jq_contains(x): contains(x);
def contains($x): _pairs($__run; .; $x) | _jq_contains($x);
def inside($x): . as $part | $x | contains($part);
def _jq_ltrimstr(s): ltrimstr(s);
def ltrimstr($s): if type == "string" and ($s | type) == "string" then _jq_ltrimstr($s) end;
def _jq_rtrimstr(s): rtrimstr(s);
def rtrimstr($s): if type == "string" and ($s | type) == "string" then _jq_rtrimstr($s) end;

# Setting one key at a time would copy the object for each.
def INDEX(stream; f): [stream | . as $row | {(f | tostring): $row}] | (_jq_add // {}) | _copied($__run);
def INDEX(f): INDEX(.[]; f);
def _jq_with_entries(f): with_entries(f);
def with_entries(f): _fits($__run) | _guard_copy(_jq_with_entries(f)) | _made($__run);
def _jq_map_values(f): map_values(f);
def map_values(f): _fits($__run) | _guard_copy(_jq_map_values(f)) | _made($__run);

def match($re; $flags): _found($__run; $re; $flags)[];
def match($re): if $re | type == "array" then match($re[0]; $re[1]) else match($re; null) end;
def test($re; $flags): _test($__run; $re; $flags);
def test($re): if $re | type == "array" then test($re[0]; $re[1]) else test($re; null) end;
def capture($re; $flags): _cut($__run; $re; $flags)[1][];
def capture($re): if $re | type == "array" then capture($re[0]; $re[1]) else capture($re; null) end;
def scan($re; $flags): match($re; $flags + "g") | if .captures == [] then .string else [.captures[].string] end;
def scan($re): scan($re; null);
def split($re; $flags): _cut($__run; $re; $flags + "g")[0];
def splits($re; $flags): split($re; $flags)[];
def splits($re): splits($re; null);
def sub($re; s; $flags): _cut($__run; $re; $flags) as [$around, $groups] | _splice($__run; $around; [$groups[] | [s]])[] // .;
def sub($re; s): sub($re; s; null);
def gsub($re; s; $flags): sub($re; s; $flags + "g");
def gsub($re; s): sub($re; s; "g");
