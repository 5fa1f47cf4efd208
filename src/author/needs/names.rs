//! What modules, packages and programs are called.

/// The modules that have come with some Python 3 since 3.9.
const IN_PYTHON: &str = "\
    abc aifc annotationlib antigravity argparse array ast asynchat asyncio asyncore atexit audioop base64 bdb \
    binascii bisect builtins bz2 calendar cgi cgitb chunk cmath cmd code codecs codeop collections colorsys \
    compileall compression concurrent configparser contextlib contextvars copy copyreg cProfile crypt csv ctypes \
    curses dataclasses datetime dbm decimal difflib dis distutils doctest email encodings ensurepip enum errno \
    faulthandler fcntl filecmp fileinput fnmatch fractions ftplib functools gc genericpath getopt getpass gettext \
    glob graphlib grp gzip hashlib heapq hmac html http idlelib imaplib imghdr imp importlib inspect io ipaddress \
    itertools json keyword lib2to3 linecache locale logging lzma mailbox mailcap marshal math mimetypes mmap \
    modulefinder msilib msvcrt multiprocessing netrc nis nntplib nt ntpath nturl2path numbers opcode operator \
    optparse os ossaudiodev pathlib pdb pickle pickletools pipes pkgutil platform plistlib poplib posix posixpath \
    pprint profile pstats pty pwd py_compile pyclbr pydoc pydoc_data pyexpat queue quopri random re readline reprlib \
    resource rlcompleter runpy sched secrets select selectors shelve shlex shutil signal site smtpd smtplib sndhdr \
    socket socketserver spwd sqlite3 sre_compile sre_constants sre_parse ssl stat statistics string stringprep \
    struct subprocess sunau symtable sys sysconfig syslog tabnanny tarfile telnetlib tempfile termios textwrap this \
    threading time timeit tkinter token tokenize tomllib trace traceback tracemalloc tty turtle turtledemo types \
    typing unicodedata unittest urllib uu uuid venv warnings wave weakref webbrowser winreg winsound wsgiref xdrlib \
    xml xmlrpc zipapp zipfile zipimport zlib zoneinfo";

/// The modules that come with Node or Bun.
const IN_NODE: &str = "\
    assert async_hooks buffer child_process cluster console constants crypto dgram diagnostics_channel dns domain \
    events fs http http2 https inspector module net os path perf_hooks process punycode querystring readline repl \
    stream string_decoder timers tls tty url util v8 vm wasi worker_threads zlib bun";

/// Python modules whose packages have other names, each as `MODULE:PACKAGE`.
const RENAMED: &str = "\
    PIL:pillow yaml:pyyaml cv2:opencv-python-headless sklearn:scikit-learn skimage:scikit-image bs4:beautifulsoup4 \
    docx:python-docx pptx:python-pptx fitz:pymupdf dotenv:python-dotenv dateutil:python-dateutil Bio:biopython \
    jwt:pyjwt Crypto:pycryptodome OpenSSL:pyopenssl serial:pyserial git:gitpython github:pygithub magic:python-magic \
    frontmatter:python-frontmatter attr:attrs psycopg2:psycopg2-binary MySQLdb:mysqlclient \
    mysql.connector:mysql-connector-python ruamel.yaml:ruamel.yaml google.genai:google-genai \
    google.generativeai:google-generativeai google.protobuf:protobuf google.auth:google-auth \
    google.oauth2:google-auth googleapiclient:google-api-python-client azure.identity:azure-identity \
    azure.core:azure-core azure.cosmos:azure-cosmos pdfminer:pdfminer.six odf:odfpy fpdf:fpdf2 stl:numpy-stl \
    slugify:python-slugify websocket:websocket-client dns:dnspython zmq:pyzmq mpl_toolkits:matplotlib \
    pkg_resources:setuptools whisper:openai-whisper umap:umap-learn faiss:faiss-cpu ffmpeg:ffmpeg-python";

/// Python modules whose packages are known to have the same names.
const NAMED_ALIKE: &str = "\
    aiohttp anthropic boto3 botocore click cryptography datasets defusedxml duckdb fastapi flask httpx \
    huggingface_hub imageio jinja2 jsonschema lxml markdown matplotlib mcp networkx numpy openai openpyxl packaging \
    pandas pdf2image pdfplumber playwright plotly polars psutil pyarrow pydantic pymupdf pypdf PyPDF2 pytesseract \
    pytest reportlab requests rich scipy seaborn selenium sqlalchemy statsmodels sympy tabulate tomli torch tqdm \
    transformers typer typing_extensions urllib3 xlsxwriter";

/// Programs that a machine may lack, each as `PROGRAM:PACKAGE` with Debian's package.
const PROGRAMS: &str = "\
    soffice:libreoffice libreoffice:libreoffice pdftotext:poppler-utils pdftoppm:poppler-utils \
    pdfimages:poppler-utils pdfinfo:poppler-utils qpdf:qpdf gs:ghostscript pandoc:pandoc pdflatex:texlive-latex-base \
    xelatex:texlive-xetex tesseract:tesseract-ocr ffmpeg:ffmpeg ffprobe:ffmpeg sox:sox magick:imagemagick \
    convert:imagemagick exiftool:libimage-exiftool-perl inkscape:inkscape rsvg-convert:librsvg2-bin dot:graphviz \
    plantuml:plantuml jq:jq yq:yq xmllint:libxml2-utils rg:ripgrep git:git gh:gh curl:curl wget:wget rsync:rsync \
    zip:zip unzip:unzip bc:bc tmux:tmux sqlite3:sqlite3 psql:postgresql-client redis-cli:redis-tools \
    shellcheck:shellcheck gcc:gcc java:default-jre-headless node:nodejs npm:npm npx:npm ruby:ruby php:php-cli \
    Rscript:r-base-core";

fn has(list: &str, name: &str) -> bool {
    list.split(' ').any(|entry| entry == name)
}

fn look_up(pairs: &'static str, name: &str) -> Option<&'static str> {
    pairs.split(' ').find_map(|pair| pair.strip_prefix(name)?.strip_prefix(':'))
}

pub(super) fn is_in_python(module: &str) -> bool {
    module.starts_with('_') || has(IN_PYTHON, module)
}

pub(super) fn is_in_node(module: &str) -> bool {
    has(IN_NODE, module)
}

/// The package that has a Python module, if it is known for certain.
pub(super) fn known_package(module: &str) -> Option<&str> {
    look_up(RENAMED, module).or(has(NAMED_ALIKE, module).then_some(module))
}

pub(super) fn debian_package(program: &str) -> Option<&'static str> {
    look_up(PROGRAMS, program)
}

/// It is the same for all the ways to write one package's name, and for the builds of one that take each other's place.
pub(super) fn same_package(name: &str) -> String {
    let name = name.to_lowercase().replace(['_', '.'], "-");
    name.trim_end_matches("-headless").trim_end_matches("-binary").to_owned()
}
