//! A Windows job object, which holds one process and every process that it starts.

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
    /// Resumes a suspended process. The documented `ResumeThread` needs a handle that `Child` does not give out.
    fn NtResumeProcess(process: RawHandle) -> i32;
}

/// The handle of a job object. When the handle closes, Windows kills the object's processes.
pub struct JobObject(OwnedHandle);

impl JobObject {
    /// Starts a process in a new job object. `prepare` is called before the process begins to run.
    pub fn spawn(
        command: &mut Command,
        memory_bytes: Option<u64>,
        prepare: impl FnOnce(&Child),
    ) -> io::Result<(Child, Arc<Self>)> {
        let job_object = Arc::new(Self::new(memory_bytes)?);
        // While suspended, the process cannot start another outside the job object. Its own group keeps Ctrl-C from it.
        let mut child = command.creation_flags(CREATE_SUSPENDED | CREATE_NEW_PROCESS_GROUP).spawn()?;
        // SAFETY: both handles are open.
        let assigned = unsafe { AssignProcessToJobObject(job_object.0.as_raw_handle(), child.as_raw_handle()) };
        if let Err(error) = checked(assigned) {
            let _ = child.kill();
            return Err(error);
        }
        prepare(&child);
        // SAFETY: the handle is open.
        match unsafe { NtResumeProcess(child.as_raw_handle()) } {
            0.. => Ok((child, job_object)),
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
        // SAFETY: the handle is new or null, and the struct is the one that this information class takes.
        unsafe {
            let job = OwnedHandle::try_from(HandleOrNull::from_raw_handle(CreateJobObjectW(null(), null())));
            let job = job.map_err(|_| io::Error::last_os_error())?;
            let class = JobObjectExtendedLimitInformation;
            let size = size_of_val(&limits) as u32;
            checked(SetInformationJobObject(job.as_raw_handle(), class, (&raw const limits).cast(), size))?;
            Ok(Self(job))
        }
    }

    /// Measures the processes. The sample's `asleep` is always false, since only a comparison of two samples can tell.
    pub fn sample(&self) -> Sample {
        let used: JOBOBJECT_BASIC_AND_IO_ACCOUNTING_INFORMATION = self.query(JobObjectBasicAndIoAccountingInformation);
        let limits: JOBOBJECT_EXTENDED_LIMIT_INFORMATION = self.query(JobObjectExtendedLimitInformation);
        Sample {
            processes: used.BasicInfo.ActiveProcesses as usize,
            cpu: Duration::from_nanos(100 * (used.BasicInfo.TotalUserTime + used.BasicInfo.TotalKernelTime) as u64),
            memory_bytes: limits.PeakJobMemoryUsed as u64,
            written_bytes: used.IoInfo.WriteTransferCount,
            asleep: false,
            stands_still: false,
        }
    }

    /// Kills the processes, without waiting for them.
    pub fn kill(&self) {
        // SAFETY: the handle is open.
        unsafe { TerminateJobObject(self.0.as_raw_handle(), 1) };
    }

    /// Kills the processes, and waits until they are gone. They then hold no file open.
    pub fn end(&self) {
        self.kill();
        while self.query::<JOBOBJECT_BASIC_ACCOUNTING_INFORMATION>(JobObjectBasicAccountingInformation).ActiveProcesses
            > 0
        {
            std::thread::sleep(Duration::from_micros(500));
        }
    }

    /// Asks for one class of information. If the query fails, the result is all zeros.
    fn query<T: Default>(&self, class: JOBOBJECTINFOCLASS) -> T {
        let mut answer = T::default();
        let place = (&raw mut answer).cast();
        let size = size_of::<T>() as u32;
        // SAFETY: the query writes at most `size` bytes, and each struct that is asked for consists of plain numbers.
        unsafe { QueryInformationJobObject(self.0.as_raw_handle(), class, place, size, null_mut()) };
        answer
    }
}

impl Cancellable for Arc<JobObject> {
    fn stop(&self) {
        self.kill();
    }

    fn wait_until_gone(&self) {
        self.end();
    }
}
