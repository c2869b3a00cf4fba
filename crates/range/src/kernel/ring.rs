//! A packet socket with a ring of frames that the kernel fills.
//!
//! An ordinary user may not enlarge a socket's queue, and a port scan would overflow it.

use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::sync::atomic::{AtomicU32, Ordering};

use super::checked;

const BLOCK: usize = 64 << 10;
const SLOTS: usize = 8192;
/// Where a slot has the address of its frame's link.
const LINK_OFFSET: usize = size_of::<libc::tpacket2_hdr>().next_multiple_of(libc::TPACKET_ALIGNMENT);

pub(crate) struct Captured<'a> {
    pub(crate) link: u32,
    pub(crate) is_outgoing: bool,
    pub(crate) bytes: &'a [u8],
    pub(crate) length: usize,
}

pub(crate) struct Ring {
    socket: OwnedFd,
    start: *mut u8,
    slot_size: usize,
    next: usize,
}

// SAFETY: the mapping belongs to this value alone, and to no thread.
unsafe impl Send for Ring {}

impl Ring {
    /// A slot has two to the power of `slot_bits` bytes, of which the kernel's header takes 66.
    pub(crate) fn new(socket: OwnedFd, slot_bits: u32) -> io::Result<Self> {
        let slot_size = 1 << slot_bits.clamp(8, BLOCK.ilog2());
        let request = libc::tpacket_req {
            tp_block_size: BLOCK as u32,
            tp_block_nr: (SLOTS * slot_size / BLOCK) as u32,
            tp_frame_size: slot_size as u32,
            tp_frame_nr: SLOTS as u32,
        };
        set_option(&socket, libc::PACKET_VERSION, &(libc::tpacket_versions::TPACKET_V2 as libc::c_int))?;
        set_option(&socket, libc::PACKET_RX_RING, &request)?;
        let (size, access) = (SLOTS * slot_size, libc::PROT_READ | libc::PROT_WRITE);
        // SAFETY: the kernel chooses the place, so no memory in use is replaced.
        let start = unsafe {
            libc::mmap(std::ptr::null_mut(), size, access, libc::MAP_SHARED, socket.as_raw_fd(), 0)
        };
        if start == libc::MAP_FAILED {
            return Err(io::Error::last_os_error());
        }
        Ok(Self { socket, start: start.cast(), slot_size, next: 0 })
    }

    /// Hands over the frames that are waiting, but no more than once round the ring.
    pub(crate) fn drain(&mut self, mut take: impl FnMut(Captured)) {
        for _ in 0..SLOTS {
            let slot = self.start.wrapping_add(self.next * self.slot_size);
            // SAFETY: `slot` is aligned and inside the mapping, and opens with the word through which the kernel
            // and this process pass it to each other.
            let status = unsafe { AtomicU32::from_ptr(slot.cast()) };
            if status.load(Ordering::Acquire) & libc::TP_STATUS_USER == 0 {
                return;
            }
            // SAFETY: the kernel leaves the slot alone until its status is set back. It has put both structures
            // at these aligned places, and the smallest slot holds them.
            let (header, link, whole) = unsafe {
                (
                    slot.cast::<libc::tpacket2_hdr>().read(),
                    slot.add(LINK_OFFSET).cast::<libc::sockaddr_ll>().read(),
                    std::slice::from_raw_parts(slot, self.slot_size),
                )
            };
            let bytes =
                whole.get(header.tp_mac.into()..).and_then(|rest| rest.get(..header.tp_snaplen as usize));
            take(Captured {
                link: link.sll_ifindex as u32,
                is_outgoing: link.sll_pkttype == libc::PACKET_OUTGOING,
                bytes: bytes.unwrap_or_default(),
                length: header.tp_len as usize,
            });
            status.store(libc::TP_STATUS_KERNEL, Ordering::Release);
            self.next = (self.next + 1) % SLOTS;
        }
    }

    /// How many frames found the ring full since the last call.
    pub(crate) fn take_lost(&self) -> io::Result<u32> {
        let mut counts = libc::tpacket_stats { tp_packets: 0, tp_drops: 0 };
        let (socket, mut size) = (self.socket.as_raw_fd(), size_of_val(&counts) as libc::socklen_t);
        // SAFETY: the kernel writes no more than `size` bytes, and any bytes are valid counts.
        let result = unsafe {
            libc::getsockopt(
                socket,
                libc::SOL_PACKET,
                libc::PACKET_STATISTICS,
                (&raw mut counts).cast(),
                &mut size,
            )
        };
        checked(result.into()).map(|_| counts.tp_drops)
    }

    /// Sends a frame that carries IPv4 out of a link.
    pub(crate) fn send(&self, link: u32, frame: &[u8]) -> io::Result<()> {
        let to = libc::sockaddr_ll {
            sll_family: libc::AF_PACKET as u16,
            sll_protocol: (libc::ETH_P_IP as u16).to_be(),
            sll_ifindex: link as i32,
            sll_hatype: 0,
            sll_pkttype: 0,
            sll_halen: 0,
            sll_addr: [0; 8],
        };
        let (socket, size) = (self.socket.as_raw_fd(), size_of_val(&to) as libc::socklen_t);
        // SAFETY: the kernel only reads `frame` and `to`, which outlive the call, and is told their sizes.
        let sent = unsafe {
            libc::sendto(socket, frame.as_ptr().cast(), frame.len(), 0, (&raw const to).cast(), size)
        };
        checked(sent as libc::c_long).map(drop)
    }
}

impl AsFd for Ring {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.socket.as_fd()
    }
}

impl Drop for Ring {
    fn drop(&mut self) {
        // SAFETY: this is the whole mapping, and what `drain` lends of it cannot outlive that call.
        unsafe { libc::munmap(self.start.cast(), SLOTS * self.slot_size) };
    }
}

fn set_option<T>(socket: &OwnedFd, option: libc::c_int, value: &T) -> io::Result<()> {
    let (value, size) = (std::ptr::from_ref(value).cast(), size_of::<T>() as libc::socklen_t);
    // SAFETY: the kernel only reads `value`, which outlives the call, and is told its size.
    checked(unsafe { libc::setsockopt(socket.as_raw_fd(), libc::SOL_PACKET, option, value, size) }.into())
        .map(drop)
}
