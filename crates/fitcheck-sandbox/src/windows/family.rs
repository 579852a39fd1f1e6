//! A process and all that it starts, in one job object.

use std::io;
use std::os::windows::io::{AsRawHandle, HandleOrNull, OwnedHandle, RawHandle};
use std::os::windows::process::CommandExt;
use std::process::{Child, Command};
use std::ptr::{null, null_mut};
use std::sync::Arc;
use std::time::Duration;

use windows_sys::Win32::System::JobObjects::{
    AssignProcessToJobObject, CreateJobObjectW, JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION,
    JOB_OBJECT_LIMIT_JOB_MEMORY, JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE, JOBOBJECT_BASIC_ACCOUNTING_INFORMATION,
    JOBOBJECT_BASIC_AND_IO_ACCOUNTING_INFORMATION, JOBOBJECT_EXTENDED_LIMIT_INFORMATION, JOBOBJECTINFOCLASS,
    JobObjectBasicAccountingInformation, JobObjectBasicAndIoAccountingInformation, JobObjectExtendedLimitInformation,
    QueryInformationJobObject, SetInformationJobObject, TerminateJobObject,
};
use windows_sys::Win32::System::Threading::{CREATE_NEW_PROCESS_GROUP, CREATE_SUSPENDED};

use super::checked;
use crate::cancel::Cancellable;
use crate::meter::Sample;

#[link(name = "ntdll")]
unsafe extern "system" {
    /// The documented call needs the main thread's handle, which `Child` keeps to itself.
    fn NtResumeProcess(process: RawHandle) -> i32;
}

pub struct Family(OwnedHandle);

impl Family {
    /// `prepare` gets the process before that has begun to run.
    pub fn spawn(
        command: &mut Command,
        memory_bytes: Option<u64>,
        prepare: impl FnOnce(&Child),
    ) -> io::Result<(Child, Arc<Self>)> {
        let family = Arc::new(Self::new(memory_bytes)?);
        // It starts nothing before it is in the job, and Ctrl-C does not reach it.
        let mut child = command.creation_flags(CREATE_SUSPENDED | CREATE_NEW_PROCESS_GROUP).spawn()?;
        // SAFETY: both handles are open.
        checked(unsafe { AssignProcessToJobObject(family.0.as_raw_handle(), child.as_raw_handle()) })
            .inspect_err(|_| _ = child.kill())?;
        prepare(&child);
        // SAFETY: the handle is open.
        match unsafe { NtResumeProcess(child.as_raw_handle()) } {
            0.. => Ok((child, family)),
            status => Err(io::Error::other(format!("it could not be resumed: {status:#x}"))),
        }
    }

    fn new(memory_bytes: Option<u64>) -> io::Result<Self> {
        let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
        limits.BasicLimitInformation.LimitFlags =
            JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION;
        if let Some(bytes) = memory_bytes {
            limits.BasicLimitInformation.LimitFlags |= JOB_OBJECT_LIMIT_JOB_MEMORY;
            limits.JobMemoryLimit = bytes as usize;
        }
        // SAFETY: the handle is new or null, and the struct is the one of its class.
        unsafe {
            let job = OwnedHandle::try_from(HandleOrNull::from_raw_handle(CreateJobObjectW(null(), null())));
            let job = job.map_err(|_| io::Error::last_os_error())?;
            let (class, size) = (JobObjectExtendedLimitInformation, size_of_val(&limits) as u32);
            checked(SetInformationJobObject(job.as_raw_handle(), class, (&raw const limits).cast(), size))?;
            Ok(Self(job))
        }
    }

    /// `asleep` is left to whoever has the sample before.
    pub fn sample(&self) -> Sample {
        let used: JOBOBJECT_BASIC_AND_IO_ACCOUNTING_INFORMATION = self.query(JobObjectBasicAndIoAccountingInformation);
        let limits: JOBOBJECT_EXTENDED_LIMIT_INFORMATION = self.query(JobObjectExtendedLimitInformation);
        Sample {
            processes: used.BasicInfo.ActiveProcesses as usize,
            cpu: Duration::from_nanos(100 * (used.BasicInfo.TotalUserTime + used.BasicInfo.TotalKernelTime) as u64),
            memory_bytes: limits.PeakJobMemoryUsed as u64,
            written_bytes: used.IoInfo.WriteTransferCount,
            asleep: false,
        }
    }

    pub fn kill(&self) {
        // SAFETY: the handle is open.
        unsafe { TerminateJobObject(self.0.as_raw_handle(), 1) };
    }

    /// Returns once all are gone, and so hold no file open.
    pub fn end(&self) {
        self.kill();
        while self.query::<JOBOBJECT_BASIC_ACCOUNTING_INFORMATION>(JobObjectBasicAccountingInformation).ActiveProcesses
            > 0
        {
            std::thread::sleep(Duration::from_micros(500));
        }
    }

    /// All zeros if the system does not tell.
    fn query<T: Default>(&self, class: JOBOBJECTINFOCLASS) -> T {
        let mut answer = T::default();
        let (place, size) = ((&raw mut answer).cast(), size_of::<T>() as u32);
        // SAFETY: it writes no more than `size` bytes, and each struct that is asked for is plain numbers.
        unsafe { QueryInformationJobObject(self.0.as_raw_handle(), class, place, size, null_mut()) };
        answer
    }
}

impl Cancellable for Arc<Family> {
    fn stop(&self) {
        self.kill();
    }

    fn wait_until_gone(&self) {
        self.end();
    }
}
