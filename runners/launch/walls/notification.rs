//! The kernel's interface for answering another process's system calls.

use std::ffi::OsStr;
use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use seccompiler::sock_filter;

pub struct Listener(OwnedFd);

/// A call whose caller is waiting for an answer.
pub struct Notification {
    id: u64,
    /// The caller's folder in `/proc`.
    pub caller: PathBuf,
    pub number: i64,
    pub arguments: [u64; 6],
}

pub enum Answer {
    /// The kernel carries the call out after all, and Landlock has its say.
    LetThrough,
    Done,
    Failed(io::Error),
    Opened {
        file: OwnedFd,
        close_on_exec: bool,
    },
}

impl Listener {
    /// Filters this thread and all that it starts. `no_new_privs` must already be set.
    pub fn install(program: &[sock_filter]) -> io::Result<Self> {
        let program = libc::sock_fprog { len: program.len() as u16, filter: program.as_ptr().cast_mut().cast() };
        // Once a call has been received, a signal cannot make its caller repeat it.
        let flags = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;
        // SAFETY: the program outlives the call, and the two `sock_filter` types have the kernel's layout.
        let descriptor = unsafe { libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &program) };
        if descriptor < 0 {
            return Err(io::Error::last_os_error());
        }
        // SAFETY: the kernel has just made this descriptor, and nothing else owns it.
        Ok(Self(unsafe { OwnedFd::from_raw_fd(descriptor as i32) }))
    }

    /// Waits for the next call. It fails with `NotFound` if the caller was interrupted in the meantime.
    pub fn receive(&self) -> io::Result<Notification> {
        // SAFETY: all zeros is a valid value, and the one that the kernel asks for.
        let mut received: libc::seccomp_notif = unsafe { std::mem::zeroed() };
        // SAFETY: this is the type that the request takes.
        unsafe { self.request(libc::SECCOMP_IOCTL_NOTIF_RECV, &mut received) }?;
        Ok(Notification {
            id: received.id,
            caller: format!("/proc/{}", received.pid).into(),
            number: received.data.nr.into(),
            arguments: received.data.args,
        })
    }

    /// It fails only if the caller has been killed.
    pub fn answer(&self, notification: &Notification, answer: Answer) -> io::Result<()> {
        let mut response = libc::seccomp_notif_resp { id: notification.id, val: 0, error: 0, flags: 0 };
        let outcome = match answer {
            Answer::LetThrough => {
                response.flags = libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32;
                Ok(0)
            }
            Answer::Done => Ok(0),
            Answer::Failed(error) => Err(error),
            Answer::Opened { file, close_on_exec } => self.hand_over(notification, &file, close_on_exec),
        };
        match outcome {
            Ok(value) => response.val = value.into(),
            Err(error) => response.error = -error.raw_os_error().unwrap_or(libc::EIO),
        }
        // SAFETY: this is the type that the request takes.
        unsafe { self.request(libc::SECCOMP_IOCTL_NOTIF_SEND, &mut response) }?;
        Ok(())
    }

    /// Gives the caller a copy of `file`, and returns the number that it has there.
    fn hand_over(&self, notification: &Notification, file: &OwnedFd, close_on_exec: bool) -> io::Result<i32> {
        let mut addition = libc::seccomp_notif_addfd {
            id: notification.id,
            flags: 0,
            srcfd: file.as_raw_fd() as u32,
            newfd: 0,
            newfd_flags: if close_on_exec { libc::O_CLOEXEC as u32 } else { 0 },
        };
        // SAFETY: this is the type that the request takes.
        unsafe { self.request(libc::SECCOMP_IOCTL_NOTIF_ADDFD, &mut addition) }
    }

    /// # Safety
    ///
    /// `T` must be the type that `request` reads or writes.
    unsafe fn request<T>(&self, request: libc::Ioctl, argument: &mut T) -> io::Result<i32> {
        // SAFETY: the argument is live, and the caller vouches for its type.
        let result = unsafe { libc::ioctl(self.0.as_raw_fd(), request, std::ptr::from_mut(argument)) };
        if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result) }
    }
}

impl Notification {
    /// Fills as much of `buffer` as the caller has memory for at `address`.
    pub fn read(&self, address: u64, buffer: &mut [u8]) -> io::Result<usize> {
        File::open(self.caller.join("mem"))?.read_at(buffer, address)
    }

    /// The path at `address` in the caller's memory. A null pointer gives an empty one.
    pub fn path(&self, address: u64) -> io::Result<PathBuf> {
        let mut buffer = [0; libc::PATH_MAX as usize];
        if address != 0 {
            self.read(address, &mut buffer)?;
        }
        let Some(length) = buffer.iter().position(|&byte| byte == 0) else {
            return Err(io::Error::from_raw_os_error(libc::ENAMETOOLONG));
        };
        Ok(OsStr::from_bytes(&buffer[..length]).into())
    }
}
